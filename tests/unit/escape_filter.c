#include "launcher/tty/escape_filter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Wherever a read may have split the output. */
static void assert_shown(enum terminal_rights rights, const char *output, const char *expected)
{
	for (size_t split = 0; split <= strlen(output); split++) {
		auto_with(escape_filter_free) struct escape_filter filter = { rights };
		auto_buf struct buf shown = { 0 };

		escape_filter_feed(&filter, output, split, &shown);
		escape_filter_feed(&filter, output + split, strlen(output) - split, &shown);
		assert_string_equal(buf_text(&shown), expected);
	}
}

static void what_stays_in_the_window_passes_unchanged(void **state)
{
	static const char *const outputs[] = {
		"plain\ttext\r\n\a\b \u00e9\u2733\u275d\U0001f600",
		"\033[?1049h\033[2J\033[3J\033[H\033[38:2::1:2:3m\033[?2026h\033[>1u\033[6n\033[c\033[2 q",
		"\033(B\0337\0338\033M\033=\033c\033[14t\033[18t\033[22;0;0t\033[23;0t",
		"\033]0;\u2733 title\a\033]11;?\033\\\033]4;1;?\a\033]112\a\033]9;4;1;50\a\033]133;A\a",
		"\033]8;id=1;https://example.org/a?b\033\\link\033]8;;\033\\",
		"\033P0;1q\"1;1;2;2#0;2;0;0;0~~$-\033\\\033P+q544e\033\\\033P$q q\033\\",
		"\033_Ga=T,f=100,t=d,m=1;AAAA\033\\\033_Gm=0;AAAA\033\\",
		"\033]1337;File=name=YQ==;inline=1;size=3:AAAA\a",
		"\033Ptmux;\033\033_Ga=T;AAAA\033\033\\\033\\",
	};

	for (size_t i = 0; i < countof(outputs); i++)
		assert_shown(TERMINAL_WINDOW, outputs[i], outputs[i]);
}

static void what_acts_outside_is_dropped(void **state)
{
	static const char *const sequences[] = {
		"\033]52;c;QQ==\a",
		"\033]52;c;?\033\\",
		"\033]052;c;QQ==\a",
		"\033]5\n2;c;QQ==\a",
		"\033\033]52;c;QQ==\a",
		"\033]0;x\033]52;c;QQ==\a",
		"\033]5522;type=read\a",
		"\033]5113;ac=send\a",
		"\033]9;hello\a",
		"\033]777;notify;a;b\a",
		"\033]99;;hello\a",
		"\033]7;file:///tmp\a",
		"\033]50;font\a",
		"\033]1337;Copy=:QQ==\a",
		"\033]1337;OpenURL=:QQ==\a",
		"\033]1337;File=name=YQ==:AAAA\a",
		"\033]1337;File=inline=1;inline=0:AAAA\a",
		"\033]633;E;true\a",
		"\033_Ga=T,t=t;L3RtcA==\033\\",
		"\033P@kitty-cmd{}\033\\",
		"\033P1000p\033\\",
		"\033P$qecho\033\\",
		"\033P\033]52;c;QQ==\a",
		"\033Ptmux;\033\033]52;c;QQ==\a\033\\",
		"\033[21t",
		"\033[3;0;0t",
		"\033[8;9;9t",
		"\033[5i",
		"\033[1;1;1;1;1;1*y",
		"\033%@",
	};

	for (size_t i = 0; i < countof(sequences); i++) {
		auto_free char *output = xformat("a%sb", sequences[i]);

		assert_shown(TERMINAL_WINDOW, output, "ab");
		assert_shown(TERMINAL_ALL, output, output);
	}
}

static void no_other_spelling_starts_a_sequence(void **state)
{
	assert_shown(TERMINAL_WINDOW,
		     "\x9d"
		     "52;c;QQ==\a",
		     "?52;c;QQ==\a");
	assert_shown(TERMINAL_WINDOW,
		     "\xc2\x9d"
		     "52;c;QQ==\a",
		     "\xc2?52;c;QQ==\a");
	assert_shown(TERMINAL_WINDOW,
		     "\xc2\033[5i\x9d"
		     "52",
		     "\xc2?52");
	assert_shown(TERMINAL_WINDOW,
		     "\033]0;\xc2\x9c\xc2\x9d"
		     "52\a",
		     "\033]0;\xc2?\xc2?52\a");
	assert_shown(TERMINAL_WINDOW, "\033\n]52;c;QQ==\a", "\n");
}

static void the_desktop_can_be_written_to_but_not_read(void **state)
{
	const char *allowed = "\033]52;c;QQ==\a\033]9;done\a\033Ptmux;\033\033]52;c;QQ==\a\033\\";

	assert_shown(TERMINAL_DESKTOP, allowed, allowed);
	assert_shown(TERMINAL_DESKTOP, "\033]52;c;?\a\033]9;7;calc\a\033_Gt=f;AAAA\033\\", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_stays_in_the_window_passes_unchanged),
		cmocka_unit_test(what_acts_outside_is_dropped),
		cmocka_unit_test(no_other_spelling_starts_a_sequence),
		cmocka_unit_test(the_desktop_can_be_written_to_but_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
