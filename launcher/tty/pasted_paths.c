#include "launcher/tty/pasted_paths.h"

#include <ctype.h>

#include "lib/base/buf.h"
#include "lib/net/url_path.h"

#define MAX_SENTENCE_BYTES 400
#define BLANKS " \t"

/* A path on another machine is none. */
static char *path_of_url(const char *rest)
{
	char own_name[256] = "";

	gethostname(own_name, sizeof(own_name) - 1);
	if (after_prefix(rest, "//")) {
		auto_free char *host = xstrndup(rest + 2, strcspn(rest + 2, "/"));

		if (*host && !streq(host, "localhost") && !streq(host, own_name))
			return NULL;
		rest += 2 + strlen(host);
	}
	return *rest != '/' || strstr(rest, "%00") ? NULL : url_decode(rest, strlen(rest));
}

/* Under WSL, the terminal types a dropped file's path as Windows has it. */
static char *path_of_drive(const char *word)
{
	char *path = xformat("/mnt/%c%s", tolower((unsigned char)*word), word + 2);

	for (char *at = path; (at = strchr(at, '\\'));)
		*at = '/';
	return path;
}

static bool starts_with_drive(const char *text)
{
	return isalpha((unsigned char)*text) && after_prefix(text + 1, ":\\");
}

/* Returns whether @word is written as a path. An agent takes one after '@'. */
static bool add_path(const char *word, struct strings *out)
{
	word += *word == '@';

	char *path = after_prefix(word, "file:")                ? path_of_url(word + strlen("file:"))
		     : starts_with_drive(word)                  ? path_of_drive(word)
		     : *word == '/' || after_prefix(word, "~/") ? xstrdup(word)
								: NULL;
	if (path)
		strings_push(out, path);
	return path;
}

/* Takes one word as a shell would, but an apostrophe in a word of prose opens no quotes. */
static char *take_word(const char **text)
{
	const char *at = *text;
	const bool has_quotes = strchr("'\"/~@", *at);
	const bool has_escapes = !starts_with_drive(at + (*at == '"' || *at == '\''));
	struct buf word = { 0 };
	char quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && has_quotes && (*at == '\'' || *at == '"') && strchr(at + 1, *at))
			quote = *at;
		else if (*at == '\\' && at[1] && has_escapes &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			buf_putc(&word, *++at);
		else
			buf_putc(&word, *at);
	}
	*text = at + strspn(at, BLANKS);
	return buf_take(&word);
}

static void add_path_in_sentence(char *word, struct strings *out)
{
	char *end = word + strlen(word);

	word += strspn(word, "(`");
	add_path(word, out);
	while (end > word && strchr(".,;:!?)`", end[-1]))
		*--end = '\0';
	add_path(word, out);
}

/* Returns whether @line is a path or a row of them. Some terminals quote nothing, so it may be one path with
 * spaces. */
static bool add_line(char *line, bool in_sentence, struct strings *out)
{
	auto_strings struct strings paths = { 0 };
	bool are_all_paths = true;

	line += strspn(line, BLANKS);
	for (char *end = line + strlen(line); end > line && strchr(BLANKS, end[-1]) && end[-2] != '\\';)
		*--end = '\0';
	for (const char *rest = line; *rest;) {
		auto_free char *word = take_word(&rest);

		are_all_paths &= add_path(word, &paths);
		if (in_sentence)
			add_path_in_sentence(word, out);
	}
	for (size_t i = 0; are_all_paths && i < paths.count; i++)
		strings_add(out, paths.items[i]);
	return add_path(line, out) || are_all_paths;
}

void pasted_paths_find(const char *text, bool in_sentence, struct strings *out)
{
	auto_strings struct strings lines = { 0 };
	auto_strings struct strings paths = { 0 };

	strings_split(&lines, text, "\r\n");
	in_sentence &= lines.count == 1 && strlen(text) <= MAX_SENTENCE_BYTES;
	strings_foreach(line, &lines)
		if (!add_line(*line, in_sentence, &paths) && !in_sentence)
			return;
	strings_sort_unique(&paths);
	strings_foreach(path, &paths)
		strings_add(out, *path);
}
