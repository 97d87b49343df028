/* The daemon's tree, through tree.h. The linker sends three calls through this file: two that go to the host,
 * to see who holds the lock, and the read of history, to make it fail. */
#include "tests/unit/tree_fixture.h"

#include "fs/tree/state.h"
#include "lib/edit/edit.h"

static _Atomic size_t host_calls;
static _Atomic size_t host_calls_under_lock;
static _Atomic size_t calls_for_absent_names;
static int history_failures;

static void note_host_call(const char *path)
{
	host_calls++;
	calls_for_absent_names += strstr(path, "/absent") != NULL;
	if (tree && tree->lock.__data.__owner == gettid()) {
		host_calls_under_lock++;
		print_message("under the lock: %s\n", path);
	}
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(open_without_links) __real_open_without_links, __wrap_open_without_links;
__typeof__(stat_without_links) __real_stat_without_links, __wrap_stat_without_links;
__typeof__(rows_each_history) __real_rows_each_history, __wrap_rows_each_history;

int __wrap_open_without_links(const char *path, int flags)
{
	note_host_call(path);
	return __real_open_without_links(path, flags);
}

int __wrap_stat_without_links(const char *path, struct stat *ret)
{
	note_host_call(path);
	return __real_stat_without_links(path, ret);
}

int __wrap_rows_each_history(struct store *store, int64_t since, int64_t until, record_visitor *node,
			     binding_visitor *entry, void *context)
{
	if (history_failures > 0 && history_failures--)
		return -EIO;
	return __real_rows_each_history(store, since, until, node, entry, context);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void changes_lie_over_the_host_and_outlast_the_run(void **state)
{
	auto_buf struct buf text = { 0 };

	host_write("changed", "old");
	host_write("deleted", "old");
	host_write("folder/kept", "old");
	assert_int_equal(jail_write("changed", "new"), 0);
	assert_int_equal(jail_remove("deleted"), 0);
	assert_int_equal(jail_rename("folder", "moved"), 0);
	assert_int_equal(jail_write("moved/added", "new"), 0);
	assert_string_equal(jail_contents("."), "changed=new moved/ moved/added=new moved/kept=old");
	fixture_restart();
	host_write("later", "host");
	assert_string_equal(jail_contents("."),
			    "changed=new later=host moved/ moved/added=new moved/kept=old");
	assert_int_equal(read_file(AT_FDCWD, absolute("changed"), 16, &text), 0);
	assert_string_equal(buf_text(&text), "old");
}

static void operations_fail_as_on_a_disk(void **state)
{
	host_write("full/file", "");
	host_write("file", "");
	assert_int_equal(jail_make("file", S_IFREG), -EEXIST);
	assert_int_equal(jail_make("file/below", S_IFREG), -ENOTDIR);
	assert_int_equal(jail_remove("full"), -ENOTEMPTY);
	assert_int_equal(jail_rename("file", "full"), -EISDIR);
	assert_int_equal(jail_rename("full", "file"), -ENOTDIR);
	assert_int_equal(jail_rename("missing", "other"), -ENOENT);
	assert_int_equal(jail_remove("full/file"), 0);
	assert_int_equal(jail_remove("full"), 0);
	assert_int_equal(jail_make("full", S_IFDIR | 0755), 0);
	assert_string_equal(jail_contents("."), "file= full/");
}

static void rules_hold_when_a_folder_moves(void **state)
{
	host_write("folder/key.secret", "key");
	host_write("protected", "text");
	assert_int_equal(jail_write("protected", "other"), -EACCES);
	assert_int_equal(jail_remove("protected"), -EACCES);
	assert_int_equal(jail_rename("folder", "moved"), 0);
	assert_string_equal(jail_contents("."), "moved/ protected=text");
}

static void a_file_stays_one_node_through_its_changes(void **state)
{
	auto_node struct node *before = NULL;
	auto_node struct node *after = NULL;
	char text[4] = "";

	host_write("file", "old");
	assert_int_equal(link(absolute("file"), absolute("second")), 0);
	assert_int_equal(jail_find("file", &before), 0);
	assert_int_equal(jail_write("second", "new"), 0);
	assert_int_equal(jail_rename("file", "moved"), 0);
	assert_int_equal(jail_find("moved", &after), 0);
	assert_ptr_equal(before, after);
	assert_int_equal(jail_remove("moved") | jail_remove("second"), 0);
	assert_int_equal(tree_read(before, text, 3, 0), 3);
	assert_string_equal(text, "new");
}

static void memory_holds_only_what_is_referred_to(void **state)
{
	const size_t at_start = tree_node_count(tree);
	struct node *node = NULL;

	host_write("folder/host", "old");
	assert_int_equal(jail_write("folder/new", "new"), 0);
	assert_int_equal(jail_find("folder/host", &node), 0);

	struct node *known_to_kernel = node;
	node_count_lookup(node);
	node_unpin(&node);
	jail_point();
	assert_true(tree_node_count(tree) > at_start);
	node_forget(known_to_kernel, 1);
	assert_int_equal(tree_node_count(tree), at_start);
}

static void the_host_is_reached_only_without_the_lock(void **state)
{
	host_write("folder/file", "old");
	host_write("shared/login", "old");
	host_write(".git/HEAD", "ref: refs/heads/main\n");
	host_write(".git/index", "host");
	host_write(".git/objects/info/packs", "");
	host_calls = host_calls_under_lock = 0;

	assert_int_equal(jail_link("folder/file", "link") | jail_write("folder/file", "new"), 0);
	assert_int_equal(jail_rename("folder", "moved") | jail_remove("moved/file") | jail_remove("moved"),
			 0);
	assert_int_equal(jail_write("shared/login", "new") | jail_write("shared/other", "made"), 0);
	assert_int_equal(jail_rename("shared/other", "shared/third") | jail_rename("shared/third", "out"), 0);
	assert_int_equal(jail_rename("out", "shared/in") | jail_remove("shared/login"), 0);
	assert_int_equal(jail_write(".git/index.lock", "jail") | jail_rename(".git/index.lock", ".git/index"),
			 0);
	assert_string_equal(jail_contents("shared"), "in=made");
	assert_true(host_calls > 0);
	assert_int_equal(host_calls_under_lock, 0);
}

/* Rolls back as a verb would, under a lease that the caller ends. */
static int64_t lease_and_roll_back(int64_t to)
{
	auto_store struct store *store = NULL;
	auto_edit struct edit *edit = NULL;
	int64_t point;

	assert_int_equal(tree_lease(tree, &point), 0);
	assert_int_equal(store_open(session, &store), 0);
	assert_int_equal(edit_begin(store, &edit), 0);
	assert_true(edit_journal(edit, &(struct journal_entry){ .op = OP_ROLLBACK }) > 0);
	assert_int_equal(edit_rollback(edit, to, NULL), 0);
	assert_int_equal(edit_commit(edit), 0);
	return point;
}

static void a_reload_that_fails_is_tried_again(void **state)
{
	auto_node struct node *open_file = NULL;
	char text[8] = "";

	assert_int_equal(jail_write("file", "first"), 0);
	const int64_t first = jail_point();
	assert_int_equal(jail_write("file", "later") | jail_write("other", "later"), 0);
	assert_int_equal(jail_find("file", &open_file), 0);

	const int64_t point = lease_and_roll_back(first);
	history_failures = 1;
	tree_end_lease(tree, point);
	assert_int_equal(history_failures, 0);
	assert_int_equal(tree_read(open_file, text, sizeof(text), 0), 5);
	assert_string_equal(text, "first");
	assert_int_equal(jail_write("next", "kept"), 0);
	node_unpin(&open_file);
	fixture_restart();
	assert_string_equal(jail_contents("."), "file=first next=kept");
}

/* Looks up new files, and forgets what the tree asks it to, as a kernel would. */
static void walk_as_kernel(size_t count)
{
	auto_node struct node *folder = NULL;

	assert_int_equal(jail_find(".", &folder), 0);
	node_count_lookup(folder);
	for (size_t i = 0; i < count; i++) {
		const char *name = until_test_ends(xformat("file%zu", i));
		struct node *node = NULL;

		host_write(name, "");
		assert_int_equal(jail_find(name, &node), 0);
		node_count_lookup(node);
		node_unpin(&node);
		while (tree->invalidations || tree->surplus_nodes >= tree->options.forget_batch) {
			const struct invalidation *next = tree_next_invalidation(tree);

			assert_true(tree->forgets_by_name ? !next->cold : !next->name);
			for (size_t n = 0; next->cold && n < next->cold_count; n++)
				node_forget((struct node *)next->cold[n],
					    1); // NOLINT(performance-no-int-to-ptr)
			if (next->name && jail_find(next->name, &node) == 0)
				node_forget(node, 1);
			node_unpin(&node);
			tree_invalidation_done(tree);
		}
	}
}

static void cold_nodes_are_given_to_the_kernel_to_forget(void **state)
{
	walk_as_kernel(4UL * FIXTURE_NODES_KEPT);
	assert_in_range(tree_node_count(tree), FIXTURE_NODES_KEPT / 2, FIXTURE_NODES_KEPT * 3 / 2);
}

static void an_older_kernel_is_given_their_names(void **state)
{
	tree_forget_by_name(tree);
	cold_nodes_are_given_to_the_kernel_to_forget(state);
}

static void the_host_is_not_asked_for_each_of_many_absent_names(void **state)
{
	auto_node struct node *folder = NULL;
	auto_node struct node *node = NULL;
	const char *rule;

	host_write("Present", "");
	assert_int_equal(jail_find(".", &folder), 0);
	/* It goes on asking until the folder's times are old enough to be trusted. */
	for (size_t i = 0, unasked = 0; unasked < 100; i++) {
		auto_free char *name = xformat("absent%zu", i);

		calls_for_absent_names = 0;
		assert_int_equal(tree_lookup(folder, name, &node, &rule), -ENOENT);
		unasked += !calls_for_absent_names;
		assert_true(i < 10000000);
	}
	assert_int_equal(jail_make("Present", S_IFREG), -EEXIST);
	host_write("absent", "");
	assert_int_equal(tree_lookup(folder, "absent", &node, &rule), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(changes_lie_over_the_host_and_outlast_the_run),
		fixture_test(operations_fail_as_on_a_disk),
		fixture_test(rules_hold_when_a_folder_moves),
		fixture_test(a_file_stays_one_node_through_its_changes),
		fixture_test(memory_holds_only_what_is_referred_to),
		fixture_test(the_host_is_reached_only_without_the_lock),
		fixture_test(a_reload_that_fails_is_tried_again),
		fixture_test(cold_nodes_are_given_to_the_kernel_to_forget),
		fixture_test(an_older_kernel_is_given_their_names),
		fixture_test(the_host_is_not_asked_for_each_of_many_absent_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
