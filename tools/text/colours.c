#include "tools/text/colours.h"

#include <stdbool.h>
#include <string.h>

#define ESCAPE 0x1b
#define PARAMETER_LIMIT 32

/* The nearest of the six levels that the terminal's colour cube has of each primary. */
static unsigned cube_level(unsigned value)
{
	return value < 48 ? 0 : value < 115 ? 1 : value > 255 ? 5 : (value - 35) / 40;
}

static uint8_t nearest_colour(unsigned red, unsigned green, unsigned blue)
{
	return 16 + 36 * cube_level(red) + 6 * cube_level(green) + cube_level(blue);
}

/* Black, white and what is near them are a theme's plain text, and vanish on the wrong background. */
static uint8_t unless_plain(unsigned index)
{
	bool plain = index == 7 || index == 15 || index == 16 || index == 188 ||
		     (index >= 230 && index < 240) || index > 249;

	return plain ? 0 : index;
}

static void apply_codes(const unsigned *codes, size_t count, uint8_t *current)
{
	for (size_t i = 0; i < count; i++) {
		unsigned code = codes[i];

		if (code == 38 || code == 48 || code == 58) {
			size_t more = i + 1 < count && codes[i + 1] == 2 ? 4 : 2;

			if (code == 38 && i + more < count)
				*current = unless_plain(
					more == 2 ? codes[i + 2]
						  : nearest_colour(codes[i + 2], codes[i + 3], codes[i + 4]));
			i += more;
		} else if (code == 0 || code == 39) {
			*current = 0;
		} else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) {
			*current = unless_plain(code < 90 ? code - 30 : code - 90 + 8);
		}
	}
}

/* @at follows "ESC [". Returns what follows the sequence. */
static const char *read_control(const char *at, const char *end, uint8_t *current)
{
	unsigned codes[PARAMETER_LIMIT] = { 0 };
	size_t last = 0;

	for (; at < end && *at >= ' ' && *at < '@'; at++)
		if (*at >= '0' && *at <= '9')
			codes[last] = (codes[last] * 10 + *at - '0') % 10000;
		else if (last + 1 < PARAMETER_LIMIT)
			last++;
	if (at < end && *at == 'm')
		apply_codes(codes, last + 1, current);
	return at < end ? at + 1 : at;
}

static bool is_blank(char byte)
{
	return (unsigned char)byte <= ' ' || byte == 0x7f;
}

/* Returns where the next byte is that would be seen. */
static const char *pass_unseen(const char *at, const char *end, uint8_t *current)
{
	while (at < end && is_blank(*at)) {
		if (*at++ != ESCAPE || at == end)
			continue;
		if (*at == '[')
			at = read_control(at + 1, end, current);
		else if (*at++ == ']')
			while (at < end && *at != '\a' && *at != ESCAPE)
				at++;
	}
	return at;
}

void colours_read(const char *printed, size_t printed_length, const char *text, size_t length,
		  uint8_t *current, uint8_t *colours)
{
	const char *end = printed + printed_length;
	const char *at = pass_unseen(printed, end, current);
	bool same = true;

	memset(colours, 0, length);
	for (size_t i = 0; same && i < length; i++) {
		if (is_blank(text[i]))
			continue;
		same = at < end && *at == text[i];
		colours[i] = *current;
		at = same ? pass_unseen(at + 1, end, current) : at;
	}
	if (!same || at < end) {
		memset(colours, 0, length);
		*current = 0;
	}
}
