#include "lib/policy/advice.h"

#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/entries.h"
#include "lib/policy/places.h"
#include "lib/policy/token_rules.h"

/* A tool's folder is searched deeply. Of any other, a key far inside says nothing, and stays hidden anyway.
 */
#define DEPTH_IN_DOT_FOLDER 4
#define ENTRIES_SEARCHED 300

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
	buf_puts(&out, rest == shown ? "" : "~/");
	shell_quote(&out, rest);
	return buf_take(&out);
}

const char *lifting_key(const char *rule, const char *detail)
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

char *lifting_option(const struct project *project, const char *path, const char *rule, const char *detail)
{
	const char *key = lifting_key(rule, detail);
	if (!key || streq(path, "/") || path_below(path, "/proc") || path_below(path, "/dev"))
		return NULL;

	auto_free char *word = shell_path(project, path);
	return xformat("--%s %s", key, word);
}

char *path_to_advise(const char *path, const char *rule)
{
	struct stat st;

	return after_prefix(rule ?: "", RULE_SECRET) && stat(path, &st) == 0 && S_ISDIR(st.st_mode)
		       ? path_join(path, "FILE")
		       : xstrdup(path);
}

char *path_for_allow(const struct project *project, const char *path)
{
	auto_free char *word = shell_path(project, path);

	return strchr("/~", word[*word == '\'']) ? take(word) : xformat("./%s", word);
}

int secret_rules_compile(const json_t *policy, struct paths **ret)
{
	static const char *const keys[] = { "hide", "ignore", "ask", "read", "write", "share", "substitute" };
	auto_json json_t *copy = json_deep_copy(policy);

	for (size_t i = 0; i < countof(keys); i++)
		policy_remove(copy, keys[i], LAYER_BUILT_IN, LAYER_SESSION, NULL);
	policy_list_add(copy, "visible", "/");
	return paths_compile(copy, ret);
}

/* A tool may keep a login in a format that the check by content cannot read, so the name counts too. */
static bool is_named_like_secret(const char *path)
{
	const char *name = path_name(path) + (*path_name(path) == '.');

	return strcasestr(name, "history") || strcasestr(name, "cookies") ||
	       name_kind((struct text_span){ name, strchrnul(name, '.') }) >= NAME_KEY;
}

static bool search_for_secret(const struct paths *rules, const char *path, int depth, int *entries_left)
{
	auto_strings struct strings names = { 0 };
	struct stat st;

	if (lstat(path, &st) < 0)
		return false;

	const struct verdict verdict = paths_decide(rules, path, st.st_mode);
	if (after_prefix(verdict.rule ?: "", RULE_SECRET) || verdict.scrub || is_named_like_secret(path))
		return true;
	if (S_ISDIR(st.st_mode) && depth)
		list_folder(AT_FDCWD, path, &names);
	for (size_t i = 0; i < names.count && --*entries_left > 0; i++) {
		auto_free char *child = path_join(path, names.items[i]);

		if (search_for_secret(rules, child, depth - 1, entries_left))
			return true;
	}
	return false;
}

bool holds_secret(const struct paths *secret_rules, const char *path)
{
	auto_free char *real = resolve_links(path);
	int entries_left = ENTRIES_SEARCHED;

	return (!streq(real, path) && search_for_secret(secret_rules, path, 0, &entries_left)) ||
	       search_for_secret(secret_rules, real, strstr(path, "/.") ? DEPTH_IN_DOT_FOLDER : 1,
				 &entries_left);
}
