#include "lib/policy/glob.h"

#include <ctype.h>
#include <utf8proc.h>

bool glob_has_wildcards(const char *pattern)
{
	return strpbrk(pattern, "*?[\\");
}

char *glob_in_folder(const char *folder, const char *line)
{
	auto_free char *base = glob_quote(streq(folder, "/") ? "" : folder);
	const char *slash = strchr(line, '/');
	bool anchored = slash && slash[1];

	return xformat("%s/%s%s", base, anchored ? "" : "**/", line + (*line == '/'));
}

char *glob_fold(const char *text, size_t length)
{
	utf8proc_uint8_t *folded = NULL;
	bool is_ascii = true;

	for (size_t i = 0; i < length; i++)
		is_ascii &= isascii((unsigned char)text[i]);
	if (!is_ascii && utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &folded,
				      UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD) >= 0)
		return (char *)folded;

	char *lower = xstrndup(text, length);
	for (char *at = lower; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
	return lower;
}

/* What one '?' stands for: a byte, or a letter with its accents. */
struct name_unit {
	int32_t code;
	size_t length;
};

static struct name_unit first_code(const char *text, size_t length, bool as_utf8)
{
	int32_t code = (unsigned char)*text;
	utf8proc_ssize_t used = as_utf8 && !isascii(code) ? utf8proc_iterate((const utf8proc_uint8_t *)text,
									     (utf8proc_ssize_t)length, &code)
							  : 1;

	return used > 0 ? (struct name_unit){ code, used } : (struct name_unit){ (unsigned char)*text, 1 };
}

static struct name_unit first_unit(const char *text, size_t length, bool as_utf8)
{
	struct name_unit unit = first_code(text, length, as_utf8);

	for (int32_t last = unit.code; as_utf8 && unit.length < length;) {
		struct name_unit next = first_code(text + unit.length, length - unit.length, true);

		if (isascii(next.code) || utf8proc_grapheme_break(last, next.code))
			break;
		unit.length += next.length;
		last = next.code;
	}
	return unit;
}

/* Matches "[:alpha:]" and the like at *@pattern, and steps past it. */
static bool take_named_class(const char **pattern, int32_t code, bool *found)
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
			*found |= isascii(code) && classes[i].holds(code);
			*pattern = rest;
			return true;
		}
	}
	return false;
}

static int32_t take_code(const char **pattern, bool as_utf8)
{
	if (**pattern == '\\' && (*pattern)[1])
		++*pattern;

	struct name_unit unit = first_code(*pattern, as_utf8 ? strnlen(*pattern, 4) : 1, as_utf8);
	*pattern += unit.length;
	return unit.code;
}

/* @pattern follows a '['. Returns what follows the ']', or NULL if there is none. */
static const char *match_class(const char *pattern, int32_t code, bool as_utf8, bool *ret_matches)
{
	bool negated = *pattern == '!' || *pattern == '^';
	const char *first = pattern + negated;
	bool found = false;

	for (pattern = first; *pattern != ']' || pattern == first;) {
		if (!*pattern)
			return NULL;
		if (take_named_class(&pattern, code, &found))
			continue;

		int32_t low = take_code(&pattern, as_utf8);
		int32_t high = low;
		if (pattern[0] == '-' && pattern[1] && pattern[1] != ']') {
			pattern++;
			high = take_code(&pattern, as_utf8);
		}
		found |= code == low || (low <= code && code <= high);
	}
	*ret_matches = found != negated;
	return pattern + 1;
}

/* If the first element of @pattern matches at *@at in @name, steps past that and returns the rest of
 * @pattern. Else returns NULL. */
static const char *match_element(const char *pattern, const char *name, size_t length, size_t *at,
				 bool as_utf8)
{
	if (*pattern == '?' || *pattern == '[') {
		struct name_unit unit = first_unit(name + *at, length - *at, as_utf8);
		bool matches = true;
		const char *rest = *pattern == '?' ? pattern + 1
						   : match_class(pattern + 1, unit.code, as_utf8, &matches);

		if (rest) {
			*at += unit.length;
			return matches ? rest : NULL;
		}
	}
	return *pattern && take_code(&pattern, false) == (unsigned char)name[(*at)++] ? pattern : NULL;
}

static bool match(const char *pattern, const char *name, size_t length, bool as_utf8)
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
		pattern = match_element(pattern, name, length, &at, as_utf8);
		if (pattern)
			continue;
		if (!after_star)
			return false;
		pattern = after_star;
		at = ++star_end;
	}
	return !pattern[strspn(pattern, "*")];
}

bool glob_match_text(const char *pattern, const char *name, size_t length)
{
	return match(pattern, name, length, false);
}

bool glob_match_folded(const char *pattern, const char *name, size_t length)
{
	return match(pattern, name, length, true);
}
