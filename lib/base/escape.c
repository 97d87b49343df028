#include "lib/base/escape.h"

size_t utf8_decode(const char *bytes, size_t length, uint32_t *ret_code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *in = (const unsigned char *)bytes;

	if (length == 0)
		return 0;
	if (in[0] < 0x80) {
		*ret_code = in[0];
		return 1;
	}

	size_t size = 2 + (in[0] >= 0xe0) + (in[0] >= 0xf0);
	uint32_t code = in[0] & (0x7fU >> size);
	if (in[0] < 0xc0 || in[0] > 0xf4 || size > length)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((in[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (in[i] & 0x3f);
	}
	if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret_code = code;
	return size;
}

bool utf8_valid(const char *bytes, size_t length)
{
	uint32_t code;

	for (size_t at = 0, size; at < length; at += size)
		if ((size = bytes[at] & 0x80 ? utf8_decode(bytes + at, length - at, &code) : 1) == 0)
			return false;
	return true;
}

size_t utf8_start(const char *text, size_t offset)
{
	for (int back = 0; back < 3 && offset && (text[offset] & 0xc0) == 0x80; back++)
		offset--;
	return offset;
}

bool is_bidi_control(uint32_t code)
{
	return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool is_invisible(uint32_t code)
{
	return (code >= 0x80 && code <= 0x9f) || is_bidi_control(code) || code == 0x200b || code == 0x2028 ||
	       code == 0x2029 || code == 0xfeff || (code >= 0xe0000 && code <= 0xe007f);
}

static void escape_byte(struct buf *out, unsigned char byte)
{
	if (byte == '\n')
		buf_puts(out, "\\n");
	else if (byte == '\r')
		buf_puts(out, "\\r");
	else if (byte == '\t')
		buf_puts(out, "\\t");
	else
		buf_printf(out, "\\x%02x", byte);
}

void escape_into(struct buf *out, const char *bytes, size_t length, const char *keep)
{
	size_t plain = 0;

	for (size_t at = 0; at < length;) {
		uint32_t code = 0;
		size_t size = utf8_decode(bytes + at, length - at, &code);
		bool control = code < 0x20 || code == 0x7f;

		if (control ? code && strchr(keep, (int)code) : !is_invisible(code)) {
			at += size;
			continue;
		}
		buf_add(out, bytes + plain, at - plain);
		if (control)
			escape_byte(out, bytes[at]);
		else
			buf_printf(out, "\\u%04x", code);
		plain = at += control ? 1 : size;
	}
	if (plain < length)
		buf_add(out, bytes + plain, length - plain);
}

char *escape_line(const char *text)
{
	struct buf out = { 0 };

	escape_into(&out, text, strlen(text), "");
	return buf_take(&out);
}

void shell_quote(struct buf *out, const char *word)
{
	buf_putc(out, '\'');
	for (; *word; word++)
		if (*word == '\'')
			buf_puts(out, "'\\''");
		else
			buf_putc(out, *word);
	buf_putc(out, '\'');
}
