#include "lib/net/url_path.h"

#include <ctype.h>

/* Chains of proxies decode once each. */
#define MOST_DECODINGS 3

/* The byte that the escape at @text stands for, or -1. */
static int escaped_byte(const char *text, size_t length)
{
	if (length < 3 || *text != '%' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return -1;
	return (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
}

void url_decode_into(const char *text, size_t length, struct buf *out)
{
	for (size_t at = 0; at < length;) {
		int byte = escaped_byte(text + at, length - at);

		buf_putc(out, (char)(byte < 0 ? text[at] : byte));
		at += byte < 0 ? 1 : 3;
	}
}

char *url_decode(const char *text, size_t length)
{
	struct buf decoded = { 0 };

	url_decode_into(text, length, &decoded);
	return buf_take(&decoded);
}

/* Gives each byte one spelling. Quotes are escaped too, so that a rule made from a path is safe to paste. */
static int respell(const char *text, size_t length, bool is_glob, struct buf *out)
{
	for (size_t at = 0; at < length;) {
		bool is_escape = text[at] == '%';
		int byte = is_escape ? escaped_byte(text + at, length - at) : (unsigned char)text[at];

		if (byte < ' ' || byte == 0x7f || (!is_escape && strchr("#\\", byte)))
			return -EINVAL;
		if ((byte < 0x80 && isalnum(byte)) || strchr("-._~", byte) ||
		    (!is_escape && (strchr("/!$&()+,;=:@", byte) || (is_glob && byte == '*'))))
			buf_putc(out, (char)byte);
		else
			buf_printf(out, "%%%02X", byte);
		at += is_escape ? 3 : 1;
	}
	return 0;
}

/* Returns how many dot segments there were. With @loosely a segment ends at ';', and spaces after
 * the dots do not hide one. */
static int drop_segments(const char *path, bool loosely, struct buf *out)
{
	const char *separators = loosely ? "/\\" : "/";
	bool ends_in_folder = true;
	int dots = 0;

	while (*path) {
		const char *segment = path + 1;
		size_t length = strcspn(segment, loosely ? "/\\;" : "/");
		size_t leading = strspn(segment, ".");
		bool is_dots = leading && leading <= 2 &&
			       leading + (loosely ? strspn(segment + leading, " ") : 0) == length;

		path = segment + strcspn(segment, separators);
		dots += is_dots;
		ends_in_folder = !length || is_dots;
		if (!ends_in_folder)
			buf_printf(out, "/%.*s", (int)length, segment);
		else if (length == 2 && out->length)
			buf_resize(out, strrchr(out->data, '/') - out->data);
	}
	if (ends_in_folder)
		buf_putc(out, '/');
	return dots;
}

static char *decode_fully(const char *path)
{
	char *decoded = xstrdup(path);

	for (int i = 0; i < MOST_DECODINGS && !strstr(decoded, "%00"); i++) {
		auto_free char *before = decoded;

		decoded = url_decode(before, strlen(before));
	}
	return decoded;
}

int url_path_read(const char *text, bool is_glob, struct url_path *ret)
{
	auto_buf struct buf spelled = { 0 };
	struct buf strict = { 0 }, loose = { 0 };

	*ret = (struct url_path){ 0 };
	if (*text != '/' || respell(text, strcspn(text, "?"), is_glob, &spelled) < 0)
		return -EINVAL;
	drop_segments(buf_text(&spelled), false, &strict);
	ret->is_shortened = strict.length != spelled.length;
	ret->strict = buf_take(&strict);

	auto_free char *decoded = decode_fully(ret->strict);
	int hidden_dots = drop_segments(decoded, true, &loose);
	ret->loose = buf_take(&loose);
	return hidden_dots || strstr(decoded, "%00") ? -EINVAL : 0;
}

void url_path_free(struct url_path *path)
{
	free(take(path->strict));
	free(take(path->loose));
}

/* Only the latest '*' is ever tried again, so a hostile path costs no more than its length times the glob's.
 */
static bool glob_matches(const char *glob, const char *text, bool any_case)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = text;
		} else if (any_case ? tolower((unsigned char)*glob) == tolower((unsigned char)*text)
				    : *glob == *text) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !glob[strspn(glob, "*")];
}

bool url_path_must_match(const struct url_path *glob, const struct url_path *path)
{
	return glob_matches(glob->strict, path->strict, false) &&
	       glob_matches(glob->loose, path->loose, false);
}

bool url_path_may_match(const struct url_path *glob, const struct url_path *path)
{
	auto_free char *other = has_suffix(path->loose, "/") ? xstrndup(path->loose, strlen(path->loose) - 1)
							     : xformat("%s/", path->loose);

	return glob_matches(glob->strict, path->strict, true) ||
	       glob_matches(glob->loose, path->loose, true) || glob_matches(glob->loose, other, true);
}
