#include "tools/ui/editor.h"

#include <ctype.h>
#include <signal.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

static void stay(int signal_number)
{
}

int run_in_foreground(const struct spawn *spawn)
{
	struct sigaction old;

	/* Ctrl-C is for the editor. Unlike SIG_IGN, a handler is not inherited. */
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = stay }, &old);
	int status = spawn_run(spawn);
	sigaction(SIGINT, &old, NULL);
	return status;
}

int make_copies_folder(char **ret)
{
	const char *temporary = getenv("TMPDIR");
	auto_free char *folder =
		path_join(temporary && temporary[0] == '/' ? temporary : "/tmp", "cowl-XXXXXX");

	if (!mkdtemp(folder))
		return fail_errno(last_error(), "cannot make the folder '%s' for copies", folder);
	*ret = take(folder);
	return 0;
}

static int editor_run(const char *editor, const char *path)
{
	auto_free char *script = xformat("%s \"$@\"", editor);
	const char *argv[] = { "sh", "-c", script, editor, path, NULL };

	int status = run_in_foreground(&(struct spawn){ argv, "/bin/sh" });
	return status == 0 ? 0 : fail(-ECANCELED, "the editor '%s' failed", editor);
}

static const char *choose_editor(const char *configured)
{
	const char *const choices[] = { getenv("GIT_EDITOR"), configured, getenv("VISUAL"),
					getenv("EDITOR") };

	for (size_t i = 0; i < countof(choices); i++)
		if (choices[i] && *choices[i])
			return choices[i];
	return "vi";
}

/* Under its own name a copy might be one that editors obey, such as .exrc. */
static char *copy_name(const char *name)
{
	char *copy = xformat("%s%.100s", streq(name, "COMMIT_EDITMSG") ? "" : "copy-", name);

	for (char *at = copy; *at; at++)
		if (!isascii(*at) || (!isalnum(*at) && !strchr(".-", *at)))
			*at = '_';
	return copy;
}

/* Most editors take "+LINE" before the file, as vi does. These take "FILE:LINE", some after an option. */
static int run_at_line(const char *editor, const char *path, unsigned line)
{
	static const char *const others[][2] = {
		{ "code", " --goto" },
		{ "code-insiders", " --goto" },
		{ "codium", " --goto" },
		{ "cursor", " --goto" },
		{ "windsurf", " --goto" },
		{ "subl", "" },
		{ "zed", "" },
		{ "hx", "" },
		{ "helix", "" },
	};
	bool quoted = *editor == '"' || *editor == '\'';
	auto_free char *program = xstrndup(editor + quoted, strcspn(editor + quoted, quoted ? "\"'" : " \t"));

	if (!line)
		return editor_run(editor, path);
	for (size_t i = 0; i < countof(others); i++)
		if (streq(path_name(program), others[i][0])) {
			auto_free char *command = xformat("%s%s", editor, others[i][1]);
			auto_free char *place = xformat("%s:%u", path, line);

			return editor_run(command, place);
		}

	auto_free char *command = xformat("%s +%u", editor, line);
	return editor_run(command, path);
}

int editor_change(const char *configured, const char *name, unsigned line, size_t limit, struct buf *text)
{
	auto_free char *folder = NULL;
	auto_free char *copy = copy_name(name);

	int r = make_copies_folder(&folder);
	if (r < 0)
		return r;

	auto_free char *path = path_join(folder, copy);
	r = write_file(AT_FDCWD, path, buf_text(text), text->length, false);
	if (r >= 0)
		r = run_at_line(choose_editor(configured), path, line);
	if (r >= 0) {
		buf_resize(text, 0);
		r = read_file(AT_FDCWD, path, limit, text);
	}
	(void)remove_tree(AT_FDCWD, folder);
	return r < 0 && r != -ECANCELED ? fail_errno(r, "cannot use the editor's copy '%s'", path) : r;
}
