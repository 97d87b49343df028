// fuzz-sources: launcher/tty/escape_filter.c launcher/tty/escape_rules.c
/* What passes holds no request for the clipboard, and does not depend on where the reads split the output. */
#include "launcher/tty/escape_filter.h"

#include "tests/fuzz/fuzz.h"

static void filter_in_steps(const char *bytes, size_t size, size_t step, struct buf *out)
{
	auto_with(escape_filter_free) struct escape_filter filter = { TERMINAL_WINDOW };

	for (size_t at = 0; at < size; at += step)
		escape_filter_feed(&filter, bytes + at, step < size - at ? step : size - at, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const forbidden[] = { "\033]52", "\033]7",   "\033[21t",
						 "\033[5i", "\xc2\x9d", "\xc2\x90" };
	auto_buf struct buf whole = { 0 };
	auto_buf struct buf bytewise = { 0 };

	filter_in_steps((const char *)data, size, size, &whole);
	filter_in_steps((const char *)data, size, 1, &bytewise);
	if (whole.length != bytewise.length ||
	    memcmp(buf_text(&whole), buf_text(&bytewise), whole.length) != 0)
		abort();
	for (size_t i = 0; i < countof(forbidden); i++)
		if (memmem(buf_text(&whole), whole.length, forbidden[i], strlen(forbidden[i])))
			abort();
	return 0;
}
