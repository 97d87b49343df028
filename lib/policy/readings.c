#include "lib/policy/readings.h"

#include <ctype.h>
#include <utf8proc.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/glob.h"
#include "lib/policy/hosts.h"
#include "lib/policy/places.h"

#define MAX_READINGS 256
#define MAX_OTHER_READINGS 20000

/* Adds the other readings of @text that one habit of writing gives. */
typedef void glob_reader(const struct written_glob *glob, const char *text, struct strings *out);

static bool exists(const char *folder, const char *name)
{
	auto_free char *path = path_absolute(folder, name);
	struct stat st;

	return lstat(path, &st) == 0;
}

bool glob_starts_nowhere(const char *folder, const char *text)
{
	auto_free char *start = pattern_literal_part(text, NULL);

	return !exists(folder, start);
}

/* Spaces, the invisible ones of text from a web page too, quotes, and what ends an item of a list. */
static size_t decoration_at(const char *text)
{
	static const char *const marks[] = { "\u00a0", "\u200b", "\ufeff", "\u2018",
					     "\u2019", "\u201c", "\u201d" };

	for (size_t i = 0; *text & 0x80 && i < countof(marks); i++)
		if (after_prefix(text, marks[i]))
			return strlen(marks[i]);
	return *text && strchr(" \t\r\n\"'`,;", *text);
}

static char *trimmed(const char *text)
{
	size_t end = 0;

	while (decoration_at(text))
		text += decoration_at(text);
	for (size_t at = 0; text[at];) {
		size_t skipped = decoration_at(text + at);

		at += skipped ?: 1U + (text[at] == '\\' && text[at + 1]);
		end = skipped ? end : at;
	}
	return xstrndup(text, end);
}

static void read_without_comment(const struct written_glob *glob, const char *text, struct strings *out)
{
	for (const char *at = text; *at; at++)
		if (at > text && isblank((unsigned char)at[-1]) && (*at == '#' || after_prefix(at, "// "))) {
			strings_push(out, xstrndup(text, at - text));
			return;
		}
}

static void read_bare(const struct written_glob *glob, const char *text, struct strings *out)
{
	auto_free char *bare = trimmed(after_prefix(text, "- ") ?: text);
	const char *in_url = after_prefix(bare, "file://");

	/* Agents' prompts name a file as "@path". */
	if (*bare == '@' && !glob->in_ignore_file && !exists(glob->folder, bare) && bare[1] &&
	    exists(glob->folder, bare + 1))
		strings_add(out, bare + 1);
	strings_push(out, in_url ? url_decode(in_url, strlen(in_url)) : take(bare));
}

/* The end of the first piece of @text: the next of @separators outside braces and brackets. */
static const char *piece_end(const char *text, const char *separators)
{
	for (int depth = 0; *text && (depth || !strchr(separators, *text)); text++) {
		depth += *text == '{' || *text == '[';
		depth -= depth && (*text == '}' || *text == ']');
		text += *text == '\\' && text[1];
	}
	return text;
}

/* Names can hold all of these separators, and "*.py,cover" is a common line. So the pieces must look like a
 * list: all start with a star, or all exist, or commas part them where a list is to be expected. */
static void read_as_list(const struct written_glob *glob, const char *text, struct strings *out)
{
	bool by_commas = *piece_end(text, ",") && (!glob->in_ignore_file || strstr(text, ", "));
	const char *separators = by_commas ? "," : ",;:| \t\n";
	auto_strings struct strings pieces = { 0 };
	bool all_starred = true;
	bool all_exist = true;

	for (const char *end; *text; text = end + !!*end) {
		end = piece_end(text, separators);

		auto_free char *piece = xstrndup(text, end - text);
		if (end > text)
			strings_push(&pieces, trimmed(piece));
	}
	for (size_t i = 0; pieces.count > 1 && i < pieces.count; i++) {
		all_starred &= *pieces.items[i] == '*';
		all_exist = all_exist && exists(glob->folder, pieces.items[i]);
	}
	for (size_t i = 0; (by_commas || all_starred || all_exist) && i < pieces.count; i++)
		strings_add(out, pieces.items[i]);
}

/* Expands the first pair only; what it gives is read again. */
static void read_braces(const struct written_glob *glob, const char *text, struct strings *out)
{
	for (const char *open = text; *open; open += 1 + (*open == '\\' && open[1])) {
		const char *close =
			*open == '{' && (open == text || open[-1] != '$') ? piece_end(open + 1, "}") : "";
		if (!*close)
			continue;

		for (const char *at = open, *end; at < close; at = end) {
			end = piece_end(++at, ",}");
			at += strspn(at, " ");
			strings_push(out, xformat("%.*s%.*s%s", (int)(open - text), text, (int)(end - at), at,
						  close + 1));
		}
		return;
	}
}

static void read_backslashes(const struct written_glob *glob, const char *text, struct strings *out)
{
	char *path = xstrdup(text);

	/* At the start it is more likely to quote, as in "\*" or "\#x". */
	for (char *at = path; *at; at++)
		if (*at == '\\' && (at > path || isalnum((unsigned char)at[1])) &&
		    !(at[1] && strchr(" []{}()#!$,", at[1])))
			*at = '/';
	strings_push(out, path);
}

static void read_stars(const struct written_glob *glob, const char *text, struct strings *out)
{
	if (strstr(text, "**") && strchr(text, '/'))
		strings_push(out, glob_widen_stars(text));
}

/* Web frameworks name files "[id].ts". */
static void read_brackets(const struct written_glob *glob, const char *text, struct strings *out)
{
	struct buf quoted = { 0 };

	for (const char *at = text; *at; at++) {
		if (*at == '[' && (at == text || at[-1] != '\\'))
			buf_putc(&quoted, '\\');
		buf_putc(&quoted, *at);
	}
	strings_push(out, buf_take(&quoted));
}

/* In a file saved in a one-byte code page, each byte that is not UTF-8 is some letter. */
static void read_code_page(const struct written_glob *glob, const char *text, struct strings *out)
{
	char *marked = xstrdup(text);
	int32_t code;

	for (char *at = marked; glob->in_ignore_file && *at;) {
		utf8proc_ssize_t length =
			utf8proc_iterate((utf8proc_uint8_t *)at, (utf8proc_ssize_t)strnlen(at, 4), &code);

		if (length < 0)
			*at = '?';
		at += length < 0 ? 1 : length;
	}
	strings_push(out, marked);
}

char *glob_widen_stars(const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at; at++) {
		if (!after_prefix(at, "**")) {
			buf_putc(&out, *at);
			continue;
		}
		buf_puts(&out, at == text || at[-1] == '/' ? "**" : "*/**");
		at += strspn(at, "*") - 1;
		if (at[1] && at[1] != '/')
			buf_puts(&out, "/*");
	}
	return buf_take(&out);
}

static int check_notation(const struct written_glob *glob)
{
	static const struct {
		/* Globs that match the text of such a rule. */
		const char *signs[8];
		const char *cause;
	} notations[] = {
		{ { "^*", "*[!\\\\]$", "*.[*+]\\\\.*", ".+*", "*/.+*", "*][*+]\\\\.*", "*\\\\[dw][+{]*" },
		  "is a regular expression; write a glob such as '*.csv'" },
		{ { "*(*|*)*", "*[@+!](*)*" }, "has a group in parentheses; write '{a,b}'" },
		{ { "*{*[[:alnum:]]..[[:alnum:]]*}*" }, "has a range in braces; write '[1-3]' or '{1,2,3}'" },
		{ { "[A-Za-z]:[\\\\/]*", "%[A-Za-z]*%[\\\\/]*" },
		  "is a Windows path; write the path that it has here" },
		{ { "Read(?*)", "Edit(?*)", "Write(?*)" },
		  "is an agent's rule; write only what is in the parentheses" },
		{ { ":(?*)*", ":/*" }, "is a pathspec of git; write only its path" },
		{ { "~[a-z_]*/*" }, "starts with a user's name; write '~/' or the whole path" },
	};
	const char *text = glob->text;

	for (size_t i = 0; i < countof(notations); i++)
		for (const char *const *sign = notations[i].signs; *sign; sign++)
			if (glob_match_text(*sign, text, strlen(text)) &&
			    !exists(glob->folder, text + (glob->in_ignore_file && *text == '/')))
				return fail(-EINVAL, "'%s' %s", text, notations[i].cause);
	return 0;
}

/* A reading of nothing but stars and slashes would hide everything, which nobody meant by accident. */
static bool is_worth_adding(const struct strings *readings, const char *reading)
{
	return reading[strspn(reading, "*/.")] && !strings_has(readings, reading);
}

int glob_readings(const struct written_glob *glob, size_t *others_so_far, struct strings *out)
{
	static glob_reader *const readers[] = { read_without_comment, read_bare,        read_as_list,
						read_braces,          read_backslashes, read_stars,
						read_brackets,        read_code_page };
	int r = check_notation(glob);
	if (r < 0)
		return r;

	strings_add(out, glob->text);
	for (size_t i = 0; i < countof(readers); i++)
		for (size_t at = 0, known = out->count; at < (readers[i] == read_braces ? out->count : known);
		     at++) {
			auto_strings struct strings more = { 0 };

			readers[i](glob, out->items[at], &more);
			strings_foreach(reading, &more)
				if (is_worth_adding(out, *reading))
					strings_add(out, *reading);
			if (out->count > MAX_READINGS)
				return fail(-EINVAL, "'%.60s' stands for more than the limit of %d globs",
					    glob->text, MAX_READINGS);
		}
	if ((*others_so_far += out->count - 1) > MAX_OTHER_READINGS)
		return fail(-EINVAL, "the braces and lists so far stand for more than the limit of %d globs",
			    MAX_OTHER_READINGS);
	return 0;
}
