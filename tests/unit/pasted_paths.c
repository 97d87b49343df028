#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "launcher/tty/pasted_paths.h"

static bool finds(const char *text, bool in_sentence, const char *path)
{
	auto_strings struct strings found = { 0 };

	pasted_paths_find(text, in_sentence, &found);
	return strings_has(&found, path);
}

static void every_way_of_quoting_gives_the_path(void **state)
{
	static const char *const forms[] = { "/a/it's b.png",
					     "'/a/it'\\''s b.png' ",
					     "'/a/it'\"'\"'s b.png'",
					     "\"/a/it's b.png\"",
					     "/a/it\\'s\\ b.png ",
					     "@/a/it\\'s\\ b.png",
					     "file:///a/it%27s%20b.png\r\n",
					     "file://localhost/a/it's%20b.png",
					     "'/c d' \"/a/it's b.png\" /e",
					     "/c d\r/a/it's b.png\r" };

	for (size_t i = 0; i < countof(forms); i++)
		if (!finds(forms[i], false, "/a/it's b.png"))
			fail_msg("%s", forms[i]);
	assert_true(finds("\"C:\\Users\\a b.png\"", false, "/mnt/c/Users/a b.png"));
}

static void a_sentence_counts_only_if_it_is_one_pasted_line(void **state)
{
	assert_true(finds("what's in ~/a.png, and who's that?", true, "~/a.png"));
	assert_false(finds("what's in /a.png", false, "/a.png"));
	assert_false(finds("error:\n/a.png", true, "/a.png"));
	assert_false(finds("/b.c:1: no /a.png\n/b.c:2: no", true, "/a.png"));
}

static void what_is_not_on_this_machine_is_no_path(void **state)
{
	assert_false(finds("file://elsewhere/a.png", true, "/a.png"));
	assert_false(finds("file:///a.png%00.txt", true, "/a.png"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_quoting_gives_the_path),
		cmocka_unit_test(a_sentence_counts_only_if_it_is_one_pasted_line),
		cmocka_unit_test(what_is_not_on_this_machine_is_no_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
