#include "tests/unit/tree_fixture.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"

#define COMMAND 1

struct project project;
struct session *session;
struct tree *tree;
static struct strings kept;
static char *home;

const char *until_test_ends(char *text)
{
	strings_push(&kept, text);
	return text;
}

const char *absolute(const char *path)
{
	return until_test_ends(path_absolute(project.root, path));
}

void host_write(const char *path, const char *text)
{
	assert_int_equal(make_folders(AT_FDCWD, until_test_ends(path_parent(absolute(path))), 0755), 0);
	assert_int_equal(write_file(AT_FDCWD, absolute(path), text, strlen(text), false), 0);
}

static void do_nothing(void)
{
}

static void run_here(void (*job)(void *), void *argument)
{
	job(argument);
}

static void start_run(void)
{
	struct tree_options options = { .nodes_kept = FIXTURE_NODES_KEPT,
					.forget_batch = FIXTURE_NODES_KEPT / 10,
					.about_to_wait = do_nothing,
					.run_unconfined = run_here };

	assert_int_equal(tree_open(session, &options, &tree), 0);
	assert_int_equal(tree_start(tree), 0);
	tree_lock(tree);
}

static void end_run(void)
{
	tree_unlock(&tree);
	assert_int_equal(tree_stop(tree), 0);
	tree_finish_run(tree);
	tree_close_store(tree);
	tree_free(take(tree));
}

void fixture_restart(void)
{
	end_run();
	start_run();
}

int fixture_set_up(void **state)
{
	auto_json json_t *policy = NULL;

	home = xstrdup("/tmp/cowl-tree-XXXXXX");
	assert_non_null(mkdtemp(home));
	assert_int_equal(setenv("HOME", home, 1) | unsetenv("XDG_STATE_HOME") | unsetenv("XDG_CONFIG_HOME"),
			 0);

	const char *root = until_test_ends(path_join(home, "project"));
	assert_int_equal(mkdir(root, 0755) | chdir(root), 0);
	assert_int_equal(project_at(root, &project), 0);
	host_write("../.config/cowl/config.json",
		   "{\"hide\": [\"*.secret\"], \"protect\": [\"./protected\"], \"share\": [\"./shared\"]}");
	assert_int_equal(policy_build(&project, NULL, &policy), 0);
	assert_int_equal(session_create(&project, NULL, &session), 0);
	assert_int_equal(policy_save(policy, session->dir_fd), 0);
	start_run();
	return 0;
}

int fixture_tear_down(void **state)
{
	auto_free char *folder = take(home);

	end_run();
	session_close(&session);
	project_free(&project);
	strings_free(&kept);
	return remove_tree(AT_FDCWD, folder);
}

int jail_find(const char *path, struct node **ret)
{
	auto_strings struct strings names = { 0 };
	auto_node struct node *node = NULL;
	const char *rule;

	strings_split(&names, absolute(path), "/");
	strings_foreach(name, &names) {
		auto_node struct node *parent = take(node);
		int r = tree_lookup(parent ?: tree_root(tree), *name, &node, &rule);

		if (r < 0)
			return r;
	}
	*ret = take(node);
	return 0;
}

static mode_t mode_of(struct node *node)
{
	struct stat st;

	node_stat(node, &st);
	return st.st_mode;
}

static int find_parent(const char *path, struct node **ret)
{
	int r = jail_find(until_test_ends(path_parent(absolute(path))), ret);

	return r == 0 && !S_ISDIR(mode_of(*ret)) ? -ENOTDIR : r;
}

int jail_make(const char *path, mode_t mode)
{
	auto_node struct node *parent = NULL;
	auto_node struct node *node = NULL;

	return find_parent(path, &parent) ?: tree_make(parent, path_name(path), mode, NULL, COMMAND, &node);
}

int jail_write(const char *path, const char *text)
{
	auto_node struct node *node = NULL;
	int r = jail_find(path, &node);

	if (r == -ENOENT)
		r = jail_make(path, S_IFREG | 0644) ?: jail_find(path, &node);
	if (r == 0 && S_ISDIR(mode_of(node)))
		return -EISDIR;
	return r ?: tree_truncate(node, 0, COMMAND) ?: tree_write(node, text, strlen(text), 0, false, COMMAND);
}

int jail_remove(const char *path)
{
	auto_node struct node *parent = NULL;
	auto_node struct node *node = NULL;

	return find_parent(path, &parent) ?: jail_find(path, &node)
		       ?: tree_remove(parent, path_name(path), S_ISDIR(mode_of(node)), COMMAND);
}

int jail_rename(const char *from, const char *to)
{
	auto_node struct node *parent = NULL;
	auto_node struct node *new_parent = NULL;

	/* The kernel refuses these by itself. */
	if (path_below(to, from) || path_below(from, to))
		return -EINVAL;
	return find_parent(from, &parent) ?: find_parent(to, &new_parent)
		       ?: tree_rename(parent, path_name(from), new_parent, path_name(to), 0, COMMAND);
}

int jail_link(const char *from, const char *to)
{
	auto_node struct node *node = NULL;
	auto_node struct node *parent = NULL;
	int r = jail_find(from, &node) ?: find_parent(to, &parent);

	return r ?: S_ISDIR(mode_of(node)) ? -EPERM : tree_link(node, parent, path_name(to), COMMAND);
}

static bool add_name(const char *name, struct node *node, int64_t cookie, void *names)
{
	if (name_is_valid(name))
		strings_add(names, name);
	return true;
}

static void describe(const char *path, const char *shown, struct buf *out)
{
	auto_strings struct strings names = { 0 };
	auto_node struct node *node = NULL;
	char text[256] = "";

	assert_int_equal(jail_find(path, &node), 0);
	if (!S_ISDIR(mode_of(node))) {
		assert_in_range(tree_read(node, text, sizeof(text) - 1, 0), 0, sizeof(text));
		buf_printf(out, " %s=%s", shown, text);
		return;
	}
	if (*shown)
		buf_printf(out, " %s/", shown);
	assert_int_equal(tree_list(node, 0, add_name, &names), 0);
	strings_sort_unique(&names);
	strings_foreach(name, &names)
		describe(until_test_ends(path_join(path, *name)),
			 *shown ? until_test_ends(path_join(shown, *name)) : *name, out);
}

const char *jail_contents(const char *folder)
{
	auto_buf struct buf out = { 0 };

	describe(folder, "", &out);
	return until_test_ends(xstrdup(buf_text(&out) + (out.length > 0)));
}

int64_t jail_point(void)
{
	int64_t point = 0;

	assert_int_equal(tree_mark_point(tree, &point), 0);
	return point;
}
