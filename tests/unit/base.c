#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <limits.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/base/verb.h"

static void assert_made(char *made, const char *expected)
{
	assert_string_equal(made, expected);
	free(made);
}

static void paths_are_cleaned_as_text(void **state)
{
	assert_made(path_absolute("/a/b", "../c/./d//"), "/a/c/d");
	assert_made(path_absolute("/a", "../../.."), "/");
	assert_made(path_parent("/a"), "/");
	assert_string_equal(path_below("/a/b", "/"), "a/b");
	assert_null(path_below("/ab", "/a"));
	assert_true(path_compare("/a/z", "/a.b") < 0);
}

static void escaping_leaves_only_text(void **state)
{
	assert_made(escape_line("é\033[2K\n"), "é\\x1b[2K\\n");
	assert_made(escape_line("\xff\xc0\x80\xed\xa0\x80"), "\\xff\\xc0\\x80\\xed\\xa0\\x80");
	assert_made(escape_line("\xc2\x9b"), "\\u009b");
}

static void any_bytes_pass_through_json(void **state)
{
	auto_json json_t *exact = json_exact("a\xff");
	auto_json json_t *object = json_object();

	assert_made(json_exact_value(exact), "a\xff");
	json_set_path(object, "path", "a\xff");
	assert_string_equal(json_get_string(object, "path"), "a\xef\xbf\xbd");
	assert_string_equal(json_get_string(object, "path_base64"), "Yf8=");
}

static void times_before_1970_keep_their_nanoseconds(void **state)
{
	struct timespec time = time_from_ns(time_to_ns((struct timespec){ -2, 5 }));

	assert_int_equal(time.tv_sec, -2);
	assert_int_equal(time.tv_nsec, 5);
}

static void a_swap_is_the_nearest_slip(void **state)
{
	auto_strings struct strings names = { 0 };

	strings_split(&names, "home hide share", " ");
	assert_string_equal(nearest_name("hdie", &names), "hide");
	assert_null(nearest_name("timeout", &names));
}

static void deep_trees_are_opened_and_removed_without_following_links(void **state)
{
	char top[] = "/tmp/cowl-base-XXXXXX";
	auto_buf struct buf path = { 0 };

	assert_non_null(mkdtemp(top));
	auto_close int top_fd = open(top, O_RDONLY | O_DIRECTORY);
	assert_int_equal(make_folders(top_fd, "kept/inner", 0700), 0);
	for (buf_puts(&path, "deep"); path.length < 3UL * PATH_MAX; buf_printf(&path, "/%0100d", 0)) {
		auto_free char *parent = path_parent(path.data);
		auto_close int fd = open_beneath(top_fd, parent, O_PATH | O_DIRECTORY, 0);

		assert_int_equal(mkdirat(fd, path_name(path.data), 0700), 0);
	}
	assert_int_equal(symlinkat("../kept", top_fd, "deep/link"), 0);
	assert_int_equal(open_beneath(top_fd, "deep/link/inner", O_PATH, 0), -ELOOP);
	assert_int_equal(open_beneath(top_fd, "deep/../..", O_PATH, 0), -EXDEV);

	assert_int_equal(fchmodat(top_fd, "deep", 0, 0), 0);
	assert_int_equal(remove_tree(top_fd, "deep"), 0);
	assert_int_equal(faccessat(top_fd, "deep", F_OK, 0), -1);
	assert_int_equal(faccessat(top_fd, "kept/inner", F_OK, 0), 0);
	assert_int_equal(remove_tree(AT_FDCWD, top), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_cleaned_as_text),
		cmocka_unit_test(escaping_leaves_only_text),
		cmocka_unit_test(any_bytes_pass_through_json),
		cmocka_unit_test(times_before_1970_keep_their_nanoseconds),
		cmocka_unit_test(a_swap_is_the_nearest_slip),
		cmocka_unit_test(deep_trees_are_opened_and_removed_without_following_links),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
