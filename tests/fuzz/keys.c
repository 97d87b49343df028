// fuzz-sources: launcher/tty/keys.c launcher/tty/pasted_paths.c
/* Any input from a terminal is safe to scan, and none counts when it comes inside an answer. */
#include "launcher/tty/keys.h"

#include "launcher/tty/pasted_paths.h"
#include "tests/fuzz/fuzz.h"

/* Returns whether anything was found. */
static bool scan(const char *bytes, size_t size, size_t step)
{
	auto_with(key_scanner_free) struct key_scanner scanner = { 0 };
	bool any = false;

	for (size_t at = 0; at < size; at += step) {
		auto_with(keys_found_free) struct keys_found found = { 0 };
		auto_strings struct strings paths = { 0 };

		keys_scan(&scanner, bytes + at, step < size - at ? step : size - at, &found);
		pasted_paths_find(buf_text(&found.text), false, &paths);
		strings_foreach(text, &found.pastes)
			pasted_paths_find(*text, true, &paths);
		any |= paths.count || found.paste_key.end || found.detach.end;
	}
	return any;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buf struct buf answer = { 0 };

	scan((const char *)data, size, size);
	/* The escape filter lets no control into a question. */
	buf_puts(&answer, "\033]");
	for (size_t i = 0; i < size; i++)
		if (data[i] >= ' ' && (data[i] & 0xe0) != 0x80)
			buf_putc(&answer, (char)data[i]);
	buf_puts(&answer, "\033\\");
	for (size_t step = 1; step < 2 * answer.length; step *= 3)
		if (scan(answer.data, answer.length, step))
			abort();
	return 0;
}
