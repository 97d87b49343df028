#include "lib/policy/host_presets.h"

#include <glob.h>

#include "lib/base/datafile.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/hosts.h"

#define LARGEST_FILE (16 * 1024 * 1024)
#define DEEPEST_NESTING 4
/* How far behind its marker a program's built-in address may stand. */
#define BUILT_IN_REACH 200

static void add_address(const char *text, struct strings *out)
{
	auto_free char *word = xstrndup(text, strcspn(text, " \t\r\n\"'`,;|<>])"));
	struct url url;

	if (url_parse(word, &url) < 0 || host_is_local(url.host))
		return;
	strings_push(out, url.port ? xformat("%s:%d", url.host, url.port) : xstrdup(url.host));
}

static void cut_comment(char *line)
{
	for (char *at = line; *at; at++) {
		if ((*at == '#' || *at == ';') && (at == line || at[-1] == ' ' || at[-1] == '\t'))
			*at = '\0';
		if (!*at)
			return;
	}
}

void hosts_find_in_text(const char *text, const char *key, struct strings *out)
{
	auto_strings struct strings lines = { 0 };
	bool key_is_open = false;

	strings_split(&lines, text, "\r\n");
	strings_foreach(line, &lines) {
		cut_comment(*line);
		/* pip's lists go on in indented lines that hold only an address. */
		bool goes_on = key_is_open && after_prefix(*line + strspn(*line, " \t"), "http") &&
			       strchr(" \t", **line);
		key_is_open = !key || goes_on || strcasestr(*line, key);
		if (!key_is_open)
			continue;
		for (const char *at = *line; (at = strstr(at, "http")); at++) {
			if (after_prefix(at, "http://") || after_prefix(at, "https://"))
				add_address(at, out);
		}
	}
}

/* The first @name on PATH, with links resolved. A project's own programs are not the user's configuration. */
static char *find_program(const char *name)
{
	auto_strings struct strings folders = { 0 };

	strings_split(&folders, getenv("PATH") ?: "", ":");
	strings_foreach(folder, &folders) {
		auto_free char *path = path_join(*folder, name);

		if (**folder == '/' && !path_has_part(*folder, "node_modules") && access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}

/* A package manager that runs a script exports the project's settings under the same names as the user's. */
static const char *user_variable(const char *name)
{
	bool from_project =
		getenv("npm_execpath") && (strcasestr(name, "npm_") || after_prefix(name, "YARN_"));

	return from_project ? NULL : getenv(name);
}

/* What the first part of a path in data/hosts stands for; NULL if there is no such thing here. */
static char *expand_start(const char *start)
{
	if (*start == '%') {
		auto_free char *program = find_program(start + 1);
		return program ? path_parent(program) : NULL;
	}

	const char *value = *start == '~' ? getenv("HOME") : *start == '$' ? user_variable(start + 1) : start;
	if (!value && streq(start, "$XDG_CONFIG_HOME") && getenv("HOME"))
		return path_join(getenv("HOME"), ".config");
	return value && (*value == '/' || !*start) ? xstrdup(value) : NULL;
}

static void read_matching_files(const char *pattern, struct buf *out)
{
	const char *rest = strchrnul(pattern, '/');
	auto_free char *start = xstrndup(pattern, rest - pattern);
	auto_free char *folder = expand_start(start);
	auto_buf struct buf escaped = { 0 };
	glob_t found;

	if (!folder)
		return;
	for (const char *at = folder; *at; at++)
		buf_printf(&escaped, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	buf_puts(&escaped, rest);
	if (glob(buf_text(&escaped), 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (read_file(AT_FDCWD, found.gl_pathv[i], LARGEST_FILE, out) >= 0)
			buf_putc(out, '\n');
	}
	globfree(&found);
}

static void learn_from_files(const char *argument, bool built_in, struct strings *out)
{
	const char *space = strchrnul(argument, ' ');
	const char *key = *space ? space + 1 : NULL;
	auto_free char *pattern = xstrndup(argument, space - argument);
	auto_buf struct buf text = { 0 };

	read_matching_files(pattern, &text);
	if (!built_in || !key) {
		hosts_find_in_text(buf_text(&text), key, out);
		return;
	}

	const char *marker = strstr(buf_text(&text), key);
	const char *address = marker ? strstr(marker, "https://") : NULL;
	if (address && address - marker < BUILT_IN_REACH)
		add_address(address, out);
}

static void expand_section(const struct strings *lines, const char *name, int depth, struct strings *out)
{
	auto_free char *heading = xformat("[%s]", name);
	bool inside = false;
	const char *argument;

	strings_foreach(line, lines) {
		if (**line == '[')
			inside = streq(*line, heading);
		else if (!inside)
			continue;
		else if (**line == '@' && depth < DEEPEST_NESTING)
			expand_section(lines, *line + 1, depth + 1, out);
		else if ((argument = after_prefix(*line, "variable ")))
			hosts_find_in_text(user_variable(argument) ?: "", NULL, out);
		else if ((argument = after_prefix(*line, "file ")))
			learn_from_files(argument, false, out);
		else if ((argument = after_prefix(*line, "built-in ")))
			learn_from_files(argument, true, out);
		else
			strings_add(out, *line);
	}
}

int preset_check(const char *name)
{
	auto_strings struct strings lines = { 0 };
	auto_free char *heading = xformat("[%s]", name);
	auto_buf struct buf known = { 0 };
	int r = datafile_lines("hosts", &lines);

	if (r < 0 || strings_has(&lines, heading))
		return r;

	strings_foreach(line, &lines) {
		if (**line == '[')
			buf_printf(&known, " @%.*s", (int)strlen(*line) - 2, *line + 1);
	}
	error_describe(0, "there is no preset '@%s'", name);
	hint("the presets are%s", buf_text(&known));
	return -EINVAL;
}

int preset_expand(const char *name, struct strings *out)
{
	auto_strings struct strings lines = { 0 };
	int r = datafile_lines("hosts", &lines);

	if (r < 0)
		return r;
	expand_section(&lines, name, 0, out);
	return 0;
}
