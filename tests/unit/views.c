/* The store's views, and edits made on them. The daemon's tree writes the session, and is what they must
 * agree with. */
#include "tests/unit/tree_fixture.h"

#include "lib/base/path.h"
#include "lib/edit/edit.h"

#define SEEDS 8
#define STEPS 40

static void describe(struct store *store, struct view *view, const char *folder, struct buf *out)
{
	auto_strings struct strings names = { 0 };

	assert_int_equal(view_list(view, folder, &names), 0);
	strings_foreach(name, &names) {
		auto_free char *path = path_join(folder, *name);
		const struct record *record = NULL;

		assert_int_equal(view_stat(view, path, &record), 0);
		buf_printf(out, "%s%s%c", out->length ? " " : "", path_below(path, project.root),
			   S_ISDIR(record->mode) ? '/' : '=');
		assert_int_equal(record_read(store, record, 256, out), 0);
		describe(store, view, path, out);
	}
}

/* In the form of jail_contents(). */
static const char *contents_at(int64_t point)
{
	auto_store struct store *store = NULL;
	auto_view struct view *view = NULL;
	auto_buf struct buf out = { 0 };

	assert_int_equal(store_open(session, &store), 0);
	assert_int_equal(view_open(store, point, &view), 0);
	describe(store, view, project.root, &out);
	return until_test_ends(xstrdup(buf_text(&out)));
}

/* As "+added -deleted ~changed". With @since 0, against the bases. */
static const char *differences_of(int64_t since, int64_t point)
{
	auto_store struct store *store = NULL;
	auto_view struct view *early = NULL;
	auto_view struct view *view = NULL;
	auto_differences struct differences list = { 0 };
	auto_buf struct buf out = { 0 };

	assert_int_equal(store_open(session, &store) ?: view_open(store, point, &view), 0);
	if (since)
		assert_int_equal(view_open(store, since, &early) ?: view_between(early, view, &list), 0);
	else
		assert_int_equal(view_differences(view, 0, &list), 0);
	for (const struct difference *item = list.items; item && item < list.items + list.count; item++)
		buf_printf(&out, "%s%c%s", out.length ? " " : "",
			   "?+-~"[2 * !!item->before->mode + !!item->after->mode],
			   path_below(item->path, project.root));
	return until_test_ends(xstrdup(buf_text(&out)));
}

static void differences_name_each_path_that_changed(void **state)
{
	host_write("changed", "old");
	host_write("changed-back", "old");
	host_write("folder/inner", "old");
	host_write("folder/key.secret", "hidden");
	assert_int_equal(jail_write("changed", "new") | jail_write("changed-back", "old"), 0);

	const int64_t first = jail_point();
	assert_int_equal(jail_rename("folder", "moved") | jail_write("passing", "") | jail_remove("passing"),
			 0);

	const int64_t second = jail_point();
	assert_string_equal(differences_of(0, first), "~changed");
	assert_string_equal(differences_of(0, second), "~changed -folder -folder/inner +moved +moved/inner");
	assert_string_equal(differences_of(first, second), "-folder -folder/inner +moved +moved/inner");
}

static void a_view_follows_the_host_where_the_session_does(void **state)
{
	host_write("folder/own", "old");
	host_write("folder/other", "old");
	assert_int_equal(jail_write("folder/own", "jail"), 0);

	const int64_t point = jail_point();
	host_write("folder/own", "host");
	host_write("folder/other", "host");
	assert_string_equal(contents_at(point), "folder/ folder/other=host folder/own=jail");
}

static int64_t begin_edit(struct store **ret_store, struct edit **ret)
{
	int64_t point;

	assert_int_equal(tree_lease(tree, &point), 0);
	assert_int_equal(store_open(session, ret_store) ?: edit_begin(*ret_store, ret), 0);
	assert_true(edit_journal(*ret, &(struct journal_entry){ .op = OP_REVERT }) > 0);
	return point;
}

static void end_edit(struct edit **edit, int64_t point)
{
	assert_int_equal(edit_commit(*edit), 0);
	edit_end(edit);
	tree_end_lease(tree, point);
}

static bool base_is_kept(const char *path)
{
	auto_store struct store *store = NULL;
	auto_view struct view *view = NULL;

	assert_int_equal(store_open(session, &store) ?: view_open(store, jail_point(), &view), 0);
	assert_non_null(view_base(view, absolute(path)));
	return !(view_base(view, absolute(path))->flags & RECORD_ON_HOST);
}

static void the_daemon_and_an_edit_keep_the_same_bases(void **state)
{
	static const struct {
		const char *name;
		off_t size;
		bool kept;
	} files[] = { { "small", 10, true },
		      { "large", 5 << 20, false },
		      { "node_modules/small", 10, false } };

	for (size_t i = 0; i < countof(files); i++) {
		const char *by_jail = until_test_ends(path_join("jail", files[i].name));
		const char *by_edit = until_test_ends(path_join("edit", files[i].name));
		auto_store struct store *store = NULL;
		struct edit *edit = NULL;

		host_write(by_jail, "");
		host_write(by_edit, "");
		assert_int_equal(truncate(by_jail, files[i].size) | truncate(by_edit, files[i].size), 0);
		assert_int_equal(jail_remove(by_jail), 0);

		const int64_t point = begin_edit(&store, &edit);
		assert_int_equal(edit_remove(edit, absolute(by_edit)), 0);
		end_edit(&edit, point);
		assert_int_equal(base_is_kept(by_jail), files[i].kept);
		assert_int_equal(base_is_kept(by_edit), files[i].kept);
	}
}

static const char *random_path(unsigned *seed)
{
	static const char *const paths[] = { "a",   "b",   "c",   "a/a",   "a/b",
					     "b/a", "b/b", "c/a", "a/a/a", "b/a/a" };

	return paths[rand_r(seed) % countof(paths)];
}

/* A failure is as good as any other outcome. */
static void change_at_random(unsigned *seed)
{
	const char *path = random_path(seed);
	const char *other = random_path(seed);
	const int kind = rand_r(seed) % 6;

	if (kind == 0)
		jail_write(path, until_test_ends(xformat("%u", *seed % 1000)));
	else if (kind == 1)
		jail_make(path, S_IFDIR | 0755);
	else if (kind == 2)
		jail_remove(path);
	else if (kind == 3)
		jail_link(path, other);
	else
		jail_rename(path, other);
}

static void agree_for_seed(unsigned seed)
{
	auto_store struct store *store = NULL;
	struct edit *edit = NULL;
	const char *seen[STEPS];
	int64_t points[STEPS];

	host_write("a/a/a", "1");
	host_write("a/b", "2");
	host_write("b/a", "3");
	for (size_t i = 0; i < STEPS; i++) {
		change_at_random(&seed);
		seen[i] = jail_contents(".");
		points[i] = jail_point();
	}
	for (size_t i = 0; i < STEPS; i++)
		assert_string_equal(contents_at(points[i]), seen[i]);

	const int64_t point = begin_edit(&store, &edit);
	assert_int_equal(edit_rollback(edit, points[STEPS / 2], NULL), 0);
	end_edit(&edit, point);
	assert_string_equal(jail_contents("."), seen[STEPS / 2]);
}

static void the_view_of_each_point_is_what_the_jail_saw(void **state)
{
	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		fixture_set_up(state);
		agree_for_seed(seed);
		fixture_tear_down(state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(differences_name_each_path_that_changed),
		fixture_test(a_view_follows_the_host_where_the_session_does),
		fixture_test(the_daemon_and_an_edit_keep_the_same_bases),
		cmocka_unit_test(the_view_of_each_point_is_what_the_jail_saw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
