/* The jail's wl-paste and xclip, which are links to cowl. Agents run them when the user presses the paste
 * key. They give the image that launcher/session/paste.c has just put in the jail, and otherwise find the
 * clipboard empty. */
#include "launcher/inside/inside.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"

const char *const inside_clipboard_programs[] = { "wl-paste", "xclip", NULL };

/* A jail that has a display, from the user or from its own Xvfb, wants the real program. */
static void try_real_program(char **argv)
{
	auto_free char *real = spawn_find(path_name(argv[0]), INSIDE_FOLDER);

	if (real && getenv(streq(path_name(argv[0]), "xclip") ? "DISPLAY" : "WAYLAND_DISPLAY"))
		execv(real, argv);
}

/* The type that is asked for, "TARGETS" for the list of them, "" for any, or NULL for no reading of an image.
 */
static const char *wanted_type(char **argv)
{
	const bool is_xclip = streq(path_name(argv[0]), "xclip");
	const char *type = is_xclip ? NULL : "";
	bool reads = !is_xclip;

	for (char **word = argv + 1; *word; word++) {
		if (word[1] && (streq(*word, "-t") || streq(*word, "-target") || streq(*word, "--type")))
			type = *++word;
		else if (after_prefix(*word, "--type="))
			type = after_prefix(*word, "--type=");
		else if (!is_xclip && (streq(*word, "-l") || streq(*word, "--list-types")))
			return "TARGETS";
		else if (streq(*word, "-o") || streq(*word, "-out"))
			reads = true;
	}
	return reads ? type : NULL;
}

static int print_clipboard(const char *wanted)
{
	auto_buf struct buf file = { 0 };
	const char *line_end = wanted && read_file(AT_FDCWD, INSIDE_CLIPBOARD, SIZE_MAX / 2, &file) == 0
				       ? strchr(buf_text(&file), '\n')
				       : NULL;
	auto_free char *type = line_end ? xstrndup(file.data, line_end - file.data) : NULL;

	if (type && streq(wanted, "TARGETS"))
		return write_all(STDOUT_FILENO, file.data, strlen(type) + 1);
	if (type && (streq(wanted, type) || streq(wanted, "image") || !*wanted))
		return write_all(STDOUT_FILENO, line_end + 1, file.length - strlen(type) - 1);
	return fail(-ENOENT, "the jail has no clipboard, but for an image that the user has just pasted");
}

bool inside_is_clipboard_program(const char *name)
{
	for (const char *const *program = inside_clipboard_programs; name && *program; program++)
		if (streq(path_name(name), *program))
			return true;
	return false;
}

int inside_clipboard_main(char **argv)
{
	if (access(INSIDE_CLIPBOARD, F_OK) < 0)
		try_real_program(argv);

	int r = print_clipboard(wanted_type(argv));
	return r < 0 ? error_report(r) : EXIT_DONE;
}
