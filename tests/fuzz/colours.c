/* The input is a line of a file, and after a line break what a highlighter printed for it. */
#include "tools/text/colours.h"

#include "lib/base/alloc.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;
	const char *printed = size ? memchr(text, '\n', size) : NULL;
	uint8_t current = 0;

	if (!printed || printed == text)
		return 0;

	size_t length = printed - text;
	auto_free uint8_t *colours = xalloc(length);
	colours_read(printed + 1, size - length - 1, text, length, &current, colours);
	return 0;
}
