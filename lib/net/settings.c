#include "lib/net/settings.h"

#include "lib/base/dead_mounts.h"
#include "lib/base/glob_quote.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#define LARGEST_FILE (16UL * 1024 * 1024)
#define BLANKS " \t"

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

const char *settings_variable(const char *name)
{
	bool from_project =
		getenv("npm_execpath") && (strcasestr(name, "npm_config") || after_prefix(name, "YARN_"));

	return from_project ? NULL : getenv(name);
}

/* What the first part of a pattern stands for; NULL if there is no such thing here. */
static char *expand_start(const char *start)
{
	static const char *const defaults[][2] = {
		{ "$XDG_CONFIG_HOME", ".config" },
		{ "$XDG_DATA_HOME", ".local/share" },
		{ "$CARGO_HOME", ".cargo" },
	};

	if (*start == '%') {
		auto_free char *program = find_program(start + 1);
		return program ? path_parent(program) : NULL;
	}

	const char *value = *start == '~'   ? getenv("HOME")
			    : *start == '$' ? settings_variable(start + 1)
					    : start;
	for (size_t i = 0; !value && i < countof(defaults); i++)
		if (streq(start, defaults[i][0]) && getenv("HOME"))
			return path_join(getenv("HOME"), defaults[i][1]);
	return value && (*value == '/' || !*start) ? xstrdup(value) : NULL;
}

void settings_read(const char *pattern, bool first_only, struct buf *out)
{
	const char *rest = strchrnul(pattern, '/');
	auto_free char *start = xstrndup(pattern, rest - pattern);
	auto_free char *folder = expand_start(start);
	auto_free char *whole = folder ? xformat("%s%s", folder, rest) : NULL;
	auto_strings struct strings found = { 0 };

	if (whole && !path_in_dead_mount(whole))
		glob_below(folder, rest, &found);
	for (size_t i = 0; i < found.count && !(first_only && out->length); i++)
		if (read_file(AT_FDCWD, found.items[i], LARGEST_FILE, out) >= 0)
			buf_putc(out, '\n');
}

char *settings_expand(const char *text)
{
	auto_buf struct buf out = { 0 };

	for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
	     text = end + 1) {
		const char *first = after_prefix(start, "${env.") ?: start + 2;
		auto_free char *name = xstrndup(first, strcspn(first, "?}"));
		const char *value = getenv(name);

		if (!value)
			return NULL;
		buf_add(&out, text, start - text);
		buf_puts(&out, value);
	}
	buf_puts(&out, text);
	return buf_take(&out);
}

static char *read_value(const char *text)
{
	const char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
	size_t length = 0;

	for (size_t at = 0; !closing && text[at]; at++) {
		if (strchr("#;", text[at]) && at && strchr(BLANKS, text[at - 1]))
			break;
		if (!strchr(BLANKS, text[at]))
			length = at + 1;
	}

	auto_free char *value = closing ? xstrndup(text + 1, closing - text - 1) : xstrndup(text, length);
	return settings_expand(value);
}

static char *read_heading(const char *line)
{
	struct buf name = { 0 };

	for (; *line && *line != ']'; line++)
		if (!strchr("[\"'" BLANKS, *line))
			buf_putc(&name, *line);
	return buf_take(&name);
}

void settings_parse(const char *text, struct settings *out)
{
	auto_strings struct strings lines = { 0 };
	auto_free char *section = xstrdup("");
	int section_number = 0;

	strings_split(&lines, after_prefix(text, "\xef\xbb\xbf") ?: text, "\r\n");
	strings_foreach(item, &lines) {
		const char *line = *item + strspn(*item, BLANKS);
		size_t length = strcspn(line, "=" BLANKS);
		const char *rest = line + length + strspn(line + length, BLANKS);

		if (*line == '[') {
			free(section);
			section = read_heading(line);
			section_number++;
		}
		if (!length || strchr("[#;", *line))
			continue;

		char *value = read_value(*rest == '=' ? rest + 1 + strspn(rest + 1, BLANKS) : rest);
		if (value)
			*array_push(out->items, out->count) =
				(struct setting){ xstrdup(section), section_number,
						  xstrndup(line, length - (line[length - 1] == ':')), value };
	}
}

const char *settings_find(const struct settings *settings, const char *section, const char *key)
{
	for (size_t i = settings->count; i--;)
		if (streq(settings->items[i].section, section) && streq(settings->items[i].key, key))
			return settings->items[i].value;
	return NULL;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		free(settings->items[i].section);
		free(settings->items[i].key);
		free(settings->items[i].value);
	}
	free(take(settings->items));
	settings->count = 0;
}
