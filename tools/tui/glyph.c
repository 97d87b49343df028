#include "tools/tui/glyph.h"

#include <sys/param.h>

#include "lib/base/escape.h"

#define TAB_WIDTH 4

/* Characters with no width that join nothing, and so could hide in a name. */
static bool is_blank_format(uint32_t code)
{
	return (code >= 0x200b && code <= 0x200f) || (code >= 0x2060 && code <= 0x206f) || code == 0xad;
}

struct glyph glyph_at(const char *text, size_t length, int column)
{
	auto_buf struct buf escaped = { 0 };
	uint32_t code = 0;

	if (*text >= ' ' && *text <= '~')
		return (struct glyph){ 1, 1, (unsigned char)*text };

	size_t size = utf8_decode(text, length, &code);
	struct glyph glyph = { size ? size : 1 };
	escape_into(&escaped, text, glyph.bytes, "");
	if (*text == '\t')
		memset(glyph.spelling, ' ', TAB_WIDTH - column % TAB_WIDTH);
	else if (escaped.data[0] == '\\')
		snprintf(glyph.spelling, sizeof(glyph.spelling), "%s", escaped.data);
	else if (is_blank_format(code) || wcwidth((wchar_t)code) < 0)
		snprintf(glyph.spelling, sizeof(glyph.spelling), "\\u%04x", code);
	else
		glyph.character = (wchar_t)code;
	glyph.width = glyph.character ? wcwidth(glyph.character) : (int)strlen(glyph.spelling);
	return glyph;
}

int text_width(const char *text)
{
	size_t length = strlen(text);
	int width = 0;

	for (size_t at = 0; at < length;) {
		struct glyph glyph = glyph_at(text + at, length - at, width);

		width += glyph.width;
		at += glyph.bytes;
	}
	return width;
}

/* How many of the first bytes take one cell each. Wrapping a long diff spends its time here. */
static size_t plain_length(const char *text, size_t length)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		if (((word - ones * ' ') | (word + ones) | word) & ones * 0x80)
			break;
	}
	while (at < length && text[at] >= ' ' && text[at] <= '~')
		at++;
	return at;
}

size_t text_fit(const char *text, size_t length, int width)
{
	size_t at = 0;

	for (int column = 0; at < length;) {
		size_t plain = plain_length(text + at,
					    column < width ? MIN(length - at, (size_t)(width - column)) : 0);

		at += plain;
		column += (int)plain;
		if (at < length && text[at] == '\t' && column + TAB_WIDTH <= width) {
			column += TAB_WIDTH - column % TAB_WIDTH;
			at++;
			continue;
		}
		if (at == length)
			break;

		struct glyph glyph = glyph_at(text + at, length - at, column);

		column += glyph.width;
		if (column > width && at)
			break;
		at += glyph.bytes;
	}
	return at;
}
