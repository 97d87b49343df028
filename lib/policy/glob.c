#include "lib/policy/glob.h"

#include <ctype.h>

#include "lib/base/buf.h"

bool glob_has_wildcards(const char *pattern)
{
	return strpbrk(pattern, "*?[\\");
}

char *glob_quote(const char *text)
{
	struct buf quoted = { 0 };

	for (const char *special; (special = strpbrk(text, "*?[\\")); text = special + 1) {
		buf_add(&quoted, text, special - text);
		buf_printf(&quoted, "\\%c", *special);
	}
	buf_puts(&quoted, text);
	return buf_take(&quoted);
}

char *glob_in_folder(const char *folder, const char *line)
{
	auto_free char *base = glob_quote(streq(folder, "/") ? "" : folder);
	const char *slash = strchr(line, '/');
	bool anchored = slash && slash[1];

	return xformat("%s/%s%s", base, anchored ? "" : "**/", line + (*line == '/'));
}

/* Matches "[:alpha:]" and the like at *@pattern, and steps past it. */
static bool take_named_class(const char **pattern, unsigned char byte, bool *found)
{
	static const struct {
		const char *name;
		int (*holds)(int);
	} classes[] = {
		{ "[:alnum:]", isalnum }, { "[:alpha:]", isalpha }, { "[:blank:]", isblank },
		{ "[:cntrl:]", iscntrl }, { "[:digit:]", isdigit }, { "[:graph:]", isgraph },
		{ "[:lower:]", islower }, { "[:print:]", isprint }, { "[:punct:]", ispunct },
		{ "[:space:]", isspace }, { "[:upper:]", isupper }, { "[:xdigit:]", isxdigit },
	};

	for (size_t i = 0; **pattern == '[' && i < countof(classes); i++) {
		const char *rest = after_prefix(*pattern, classes[i].name);

		if (rest) {
			*found |= isascii(byte) && classes[i].holds(byte);
			*pattern = rest;
			return true;
		}
	}
	return false;
}

static unsigned char take_byte(const char **pattern)
{
	if (**pattern == '\\' && (*pattern)[1])
		++*pattern;
	return (unsigned char)*(*pattern)++;
}

/* @pattern follows a '['. Returns what follows the ']', or NULL if there is none. */
static const char *match_class(const char *pattern, unsigned char byte, bool *ret_matches)
{
	bool negated = *pattern == '!' || *pattern == '^';
	const char *first = pattern + negated;
	bool found = false;

	for (pattern = first; *pattern != ']' || pattern == first;) {
		if (!*pattern)
			return NULL;
		if (take_named_class(&pattern, byte, &found))
			continue;

		unsigned char low = take_byte(&pattern);
		unsigned char high = low;
		if (pattern[0] == '-' && pattern[1] && pattern[1] != ']') {
			pattern++;
			high = take_byte(&pattern);
		}
		found |= byte == low || (low <= byte && byte <= high);
	}
	*ret_matches = found != negated;
	return pattern + 1;
}

/* Returns the rest of @pattern if its first element matches @byte, else NULL. */
static const char *match_byte(const char *pattern, unsigned char byte)
{
	if (*pattern == '?')
		return pattern + 1;
	if (*pattern == '[') {
		bool matches = false;
		const char *rest = match_class(pattern + 1, byte, &matches);

		if (rest)
			return matches ? rest : NULL;
	}
	return *pattern && take_byte(&pattern) == byte ? pattern : NULL;
}

bool glob_match_text(const char *pattern, const char *name, size_t length)
{
	/* Only the latest star ever needs to take more, which keeps this quadratic at worst. */
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < length;) {
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = at;
			continue;
		}
		pattern = match_byte(pattern, (unsigned char)name[at++]);
		if (pattern)
			continue;
		if (!after_star)
			return false;
		pattern = after_star;
		at = ++star_end;
	}
	return !pattern[strspn(pattern, "*")];
}
