/* `cowl hooks`: prints an agent's hook settings. Each is a file in data/hooks, which the jail sees too. */
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/verbs.h"

#define MAX_SETTINGS ((size_t)64 * 1024)

static const struct agent {
	const char *name;
	const char *file;
	/* Where the user would put them. */
	const char *settings;
} agents[] = {
	{ "claude", "claude.json", "~/.claude/settings.json" },
	{ "codex", "codex.json", "~/.codex/hooks.json" },
	{ "gemini", "gemini/hooks/hooks.json", "~/.gemini/settings.json" },
};

static int print_hooks(const struct agent *agent)
{
	auto_buf struct buf text = { 0 };
	auto_free char *name = xformat("hooks/%s", agent->file);
	auto_free char *path = install_data(name);
	int r = read_file(AT_FDCWD, path, MAX_SETTINGS, &text);

	if (r < 0)
		return fail_errno(r, "cannot read '%s'", path);
	fputs(buf_text(&text), stdout);
	if (is_terminal(stdout))
		notice("these belong in %s; 'cowl run %s' does not need them", agent->settings, agent->name);
	return EXIT_DONE;
}

static int run_hooks(const struct args *args)
{
	auto_buf struct buf known = { 0 };

	for (size_t i = 0; i < countof(agents); i++) {
		if (args->word_count == 1 && streq(args->words[0], agents[i].name))
			return print_hooks(&agents[i]);
		buf_printf(&known, "%s%s", i ? ", " : "", agents[i].name);
	}
	return fail(-EUSAGE, "'cowl hooks' takes one of these agents: %s", buf_text(&known));
}

const struct verb hooks_verb = {
	.name = "hooks",
	.words = "AGENT",
	.summary = "Print the settings with which an agent marks its turns and gets the news",
	.options = (const struct option_spec[]){ OPTION_JSON, { 0 } },
	.run = run_hooks,
};
