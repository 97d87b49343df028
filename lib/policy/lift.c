/* From a refusal in the journal to the option that would have avoided it. */
#include "lib/base/path.h"
#include "lib/policy/paths.h"
#include "lib/policy/places.h"
#include "lib/policy/policy.h"

/* @path for a shell in the current folder. A leading "~/" stays outside the quotes. */
static char *shell_path(const struct project *project, const char *path)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+,./:@%-";
	const char *relative = path_below(path, project->root) ? path_below(path, project->cwd) : NULL;
	auto_free char *shown = relative && *relative && *relative != '~'
					? xstrdup(relative)
					: path_with_tilde(project->home, path);
	const char *rest = after_prefix(shown, "~/") ?: shown;
	struct buf out = { 0 };

	if (streq(shown, "~") || !rest[strspn(rest, plain)])
		return take(shown);
	buf_printf(&out, "%s'", rest == shown ? "" : "~/");
	for (; *rest; rest++)
		if (*rest == '\'')
			buf_puts(&out, "'\\''");
		else
			buf_putc(&out, *rest);
	buf_putc(&out, '\'');
	return buf_take(&out);
}

const char *policy_lifting_key(const char *rule, const char *detail)
{
	static const char *const absences[] = { RULE_SECRET, RULE_HOME, RULE_OUTSIDE, "hide ", "ask " };
	bool writing = detail && streq(detail, "write");

	if (!rule || has_suffix(rule, "(cowl deny)"))
		return NULL;
	if (streq(rule, RULE_SOCKET))
		return "socket";
	if (after_prefix(rule, "read ") || streq(rule, "read-only") || streq(rule, "not in allowWrite"))
		return "write";
	for (size_t i = 0; i < countof(absences); i++)
		if (after_prefix(rule, absences[i]) && !has_suffix(rule, "(command line)"))
			return writing ? "write" : "read";
	return NULL;
}

char *policy_lifting_option(const struct project *project, const char *path, const char *rule,
			    const char *detail)
{
	const char *key = policy_lifting_key(rule, detail);
	if (!key || streq(path, "/") || path_below(path, "/proc") || path_below(path, "/dev"))
		return NULL;

	auto_free char *word = shell_path(project, path);
	return xformat("--%s %s", key, word);
}
