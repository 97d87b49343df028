#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "launcher/tty/modes.h"

/* Wherever a read may have split the output. */
static void assert_undone_by(const char *output, const char *expected)
{
	for (size_t split = 0; split <= strlen(output); split++) {
		struct modes screen = { 0 };
		auto_buf struct buf undo = { 0 };

		modes_follow(&screen, output, split);
		modes_follow(&screen, output + split, strlen(output) - split);
		modes_undo(&screen, &undo);
		assert_string_equal(buf_text(&undo), expected);
	}
}

static void a_program_that_cleans_up_needs_nothing(void **state)
{
	assert_undone_by("plain [?1049h text\n", "");
	assert_undone_by("\033[?1049h\033[?25l\033=\033[1;31mred\033[0m\033>\033[?25h\033[?1049l", "");
	assert_undone_by("\033[>1u\033[>4;2m\033[>4;0m\033[<u\033[<9u", "");
}

static void what_is_left_on_is_switched_back(void **state)
{
	assert_undone_by("\033[?25l\033[?1006;1000h\033[?1049h",
			 "\033[?1049l\033[?1000l\033[?1006l\033[?25h");
	assert_undone_by("\033[>1u\033[>3u\033[>4;2m\033=\033[8m", "\033[<2u\033[>4m\033>\033[m");
}

static void each_screen_has_its_own_keyboard(void **state)
{
	assert_undone_by("\033[>1u\033[?1049h\033[>3u\033[>7u", "\033[<2u\033[?1049l\033[<1u");
	assert_undone_by("\033[=5u\033[=1;3u\033[2;9r\033[5 q", "\0337\033[r\0338\033[=0u\033[0 q");
}

static void another_terminal_is_given_the_same_modes(void **state)
{
	const char *output =
		"\033[>1u\033[=4;2u\033[?2026h\033[?2004;1049h\033[>3u\033[>4;2m\033[?25l\033[1m";
	struct modes screen = { 0 };
	auto_buf struct buf redo = { 0 };

	modes_follow(&screen, output, strlen(output));
	modes_redo(&screen, &redo);
	assert_string_equal(buf_text(&redo), "\033[>5u\033[?1049h\033[?2004h\033[?25l\033[>3u\033[>4;2m");
}

static void broken_sequences_are_skipped(void **state)
{
	assert_undone_by("\033[?1049\033[?2004h", "\033[?2004l");
	assert_undone_by("\033[?0000000000000000000000000000000000000000000000000000000000001049h\033[?7l",
			 "\033[?7h");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_that_cleans_up_needs_nothing),
		cmocka_unit_test(what_is_left_on_is_switched_back),
		cmocka_unit_test(each_screen_has_its_own_keyboard),
		cmocka_unit_test(another_terminal_is_given_the_same_modes),
		cmocka_unit_test(broken_sequences_are_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
