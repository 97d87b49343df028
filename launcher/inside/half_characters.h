/* JavaScript writes half a character into JSON where it has cut a string short, and Jansson refuses that. For
 * the readers of what agents send. */
#pragma once

#include <string.h>
#include <strings.h>

#include "lib/base/cleanup.h"

static inline bool starts_half(const char *at, const char *end, const char *digits)
{
	return end - at >= 6 && strncasecmp(at, "\\ud", 3) == 0 && at[3] && strchr(digits, at[3]);
}

/* Puts U+FFFD in the place of each. */
static inline void replace_half_characters(char *text, size_t length)
{
	const char *end = text + length;

	for (char *at = text; at < end && (at = memchr(at, '\\', end - at));) {
		if (starts_half(at, end, "89abAB") && starts_half(at + 6, end, "cdefCDEF")) {
			at += 12;
			continue;
		}
		if (starts_half(at, end, "89abcdefABCDEF"))
			memcpy(at + 2, (char[]){ 'f', 'f', 'f', 'd' }, 4);
		at += 2;
	}
}
