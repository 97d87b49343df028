#include "lib/policy/glob.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/buf.h"

static bool covers(const char *line, const char *path, bool is_folder)
{
	auto_globset struct globset *set = globset_new();
	auto_free char *pattern = glob_in_folder("/p", line);

	globset_add(set, pattern, 0, 0);
	return globset_covers(set, path, is_folder);
}

static void lines_mean_what_they_do_in_gitignore(void **state)
{
	static const struct {
		const char *line;
		const char *path;
		bool covered;
	} cases[] = {
		{ "*.db", "/p/a.db", true },      { "*.db", "/p/x/y/.a.db", true },
		{ "*.db", "/q/a.db", false },     { "*.db", "/p/a.dbx", false },
		{ "keys", "/p/x/keys/a", true },  { "/keys", "/p/x/keys", false },
		{ "a/b", "/p/a/b/c", true },      { "a/b", "/p/x/a/b", false },
		{ "a/*.c", "/p/a/b/c.c", false }, { "a/**/z", "/p/a/z", true },
		{ "a/**/z", "/p/a/b/c/z", true }, { "a/**", "/p/a", false },
		{ "a/**", "/p/a/b/c", true },     { "**/z", "/p/z", true },
		{ "out/", "/p/x/out", false },    { "out/", "/p/x/out/a", true },
		{ "\\*", "/p/*", true },          { "\\*", "/p/a", false },
		{ "[a", "/p/[a", true },          { "[[:digit:]]x", "/p/7x", true },
	};

	(void)state;
	for (size_t i = 0; i < countof(cases); i++)
		if (covers(cases[i].line, cases[i].path, false) != cases[i].covered)
			fail_msg("'%s' on '%s'", cases[i].line, cases[i].path);
	assert_true(covers("out/", "/p/x/out", true));
}

static void random_word(unsigned *seed, const char *const *pieces, size_t count, struct buf *out)
{
	for (int length = rand_r(seed) % 6; length > 0; length--)
		buf_puts(out, pieces[rand_r(seed) % count]);
}

static void names_match_as_with_fnmatch(void **state)
{
	static const char *const pieces[] = { "a",    "b",    "-",     "*",    "*",  "?",
					      "[ab]", "[!a]", "[a-c]", "[]a]", "\\*" };
	static const char *const letters[] = { "a", "b", "c", "-", "*", "]", "/" };
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		auto_buf struct buf pattern = { 0 };
		auto_buf struct buf name = { 0 };

		random_word(&seed, pieces, countof(pieces), &pattern);
		random_word(&seed, letters, countof(letters), &name);
		if (glob_match_text(buf_text(&pattern), buf_text(&name), name.length) !=
		    !fnmatch(buf_text(&pattern), buf_text(&name), 0))
			fail_msg("'%s' on '%s'", buf_text(&pattern), buf_text(&name));
	}
}

/* With backtracking this would not end. */
static void many_stars_are_no_trap(void **state)
{
	auto_buf struct buf line = { 0 };
	auto_buf struct buf path = { 0 };

	(void)state;
	buf_puts(&path, "/p");
	for (int i = 0; i < 60; i++) {
		buf_puts(&line, "**/*a*a*a*a*a*a*a*a*a*a*a*a*/");
		buf_puts(&path, "/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
	}
	buf_puts(&line, "end");
	assert_false(covers(line.data, path.data, false));
	buf_puts(&path, "/end");
	assert_true(covers(line.data, path.data, false));
}

static void note_visit(size_t id, size_t length, void *context)
{
	buf_printf(context, "%zu@%zu ", id, length);
}

static void visits_go_down_and_tags_look_ahead(void **state)
{
	auto_globset struct globset *set = globset_new();
	auto_buf struct buf visits = { 0 };

	(void)state;
	globset_add(set, "/a/b", 1, 1);
	globset_add(set, "/a", 2, 2);
	globset_add(set, "/a/*/c", 3, 4);
	assert_int_equal(globset_match(set, "/a/b", true, note_visit, &visits), 4);
	assert_string_equal(visits.data, "2@2 1@4 ");
	assert_int_equal(globset_match(set, "/", true, note_visit, &visits), 7);
	assert_int_equal(globset_match(set, "/x", true, note_visit, &visits), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_mean_what_they_do_in_gitignore),
		cmocka_unit_test(names_match_as_with_fnmatch),
		cmocka_unit_test(many_stars_are_no_trap),
		cmocka_unit_test(visits_go_down_and_tags_look_ahead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
