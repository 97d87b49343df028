#include "lib/base/base64.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

void base64_encode(const void *bytes, size_t length, bool for_urls, struct buf *out)
{
	const char *digits = for_urls ? ALPHANUMERIC "-_" : ALPHANUMERIC "+/";

	for (size_t at = 0; at < length; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < length ? ((const uint8_t *)bytes)[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			if (at + i <= length)
				buf_putc(out, digits[group >> (18 - 6 * i) & 63]);
			else if (!for_urls)
				buf_putc(out, '=');
	}
}

void base64_decode(const char *text, struct buf *out)
{
	static const char digits[] = ALPHANUMERIC "+/-_";
	uint32_t group = 0;
	int bits = 0;

	for (const char *found; *(text += strspn(text, "\r\n")) && (found = strchr(digits, *text)); text++) {
		long value = found - digits;

		group = (group << 6 | (uint32_t)(value < 64 ? value : value - 2)) & 0xffff;
		if ((bits += 6) >= 8)
			buf_putc(out, (char)(group >> (bits -= 8)));
	}
}

char *basic_authorization(const char *login)
{
	struct buf value = { 0 };

	buf_puts(&value, "Basic ");
	base64_encode(login, strlen(login), false, &value);
	return buf_take(&value);
}
