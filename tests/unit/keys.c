#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "launcher/tty/keys.h"

/* Each '|' ends a read. Gives D and V for the two keys, <...> for a bracketed paste, and the plain text. */
static void assert_finds(const char *input, const char *expected)
{
	auto_with(key_scanner_free) struct key_scanner scanner = { 0 };
	auto_strings struct strings reads = { 0 };
	auto_buf struct buf all = { 0 };

	strings_split(&reads, input, "|");
	strings_foreach(bytes, &reads) {
		auto_with(keys_found_free) struct keys_found found = { 0 };

		keys_scan(&scanner, *bytes, strlen(*bytes), &found);
		buf_printf(&all, "%s%s", found.detach.end ? "D" : "", found.paste_key.end ? "V" : "");
		strings_foreach(paste, &found.pastes)
			buf_printf(&all, "<%s>", *paste);
		buf_puts(&all, buf_text(&found.text));
	}
	assert_string_equal(buf_text(&all), expected);
}

static void keys_count_in_every_protocol(void **state)
{
	assert_finds("\034|\033[92;5u|\033[92;69:1u|\033[27;5;92~|\033[9|2;5u", "DDDDD");
	assert_finds("\026|\033[118;5u|\033[1084::118;5u|\033[27;5;118~|\033|\026", "VVVVV");
	assert_finds("\033[92u\033[92;7u\033[118;5:3u\033[?118;5u\033[118;5R\033[118;5~\033\026", "");
}

static void a_paste_is_whole_however_it_is_read(void **state)
{
	assert_finds("\033[200~/a b\033[201~\033[I\033[200~\034\026\033[201~", "</a b><\034\026>");
	assert_finds("\033|[20|0~/a|\033[2|01~", "</a>");
	assert_finds("\033[I/caf\xc3\xa9/\xe2\x80\x9d\xd0\x9f", "/caf\xc3\xa9/\xe2\x80\x9d\xd0\x9f");
}

static void nothing_in_an_answer_counts(void **state)
{
	assert_finds("\033]l/a\033\\|\033]21;|/a|\a|\033P1$r|/a|\033|\\|\033_G/a\033\\", "");
	assert_finds("\x9d|/a|\x9c|\xc2\x90|/a|\xc2\x9c|ok", "ok");
	assert_finds("\033]l\026\033[200~/a\033[201~\033[118;5u\033\\", "");
	assert_finds("\033]l\a/a\a", "");
}

static void keys_that_look_like_an_answer_do_not_hide_the_next(void **state)
{
	assert_finds("\033P|\034|\033]|\033[200~/a\033[201~|\033|/b", "D</a>/b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_count_in_every_protocol),
		cmocka_unit_test(a_paste_is_whole_however_it_is_read),
		cmocka_unit_test(nothing_in_an_answer_counts),
		cmocka_unit_test(keys_that_look_like_an_answer_do_not_hide_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
