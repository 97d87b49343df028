#include "tools/archive/worktree.h"

#include "lib/base/path.h"

/* In the shared directory, these belong to other worktrees. */
static const char *const left_in_shared[] = { "HEAD", "index", "worktrees", NULL };
/* In a worktree's own, these point outside, or would cover the shared ones. */
static const char *const left_in_own[] = { "commondir",   "gitdir", "logs",    "objects",
					   "packed-refs", "refs",   "shallow", NULL };

static bool is_below_any(const char *path, const char *const *names)
{
	while (*names && !path_below(path, *names))
		names++;
	return *names;
}

char *outer_git_translate(const struct outer_git *git, const char *git_dir, const char *path)
{
	const bool is_linked = !streq(git->own, git->shared);
	const char *in_own = path_below(path, git->own);
	const char *in_shared = path_below(path, git->shared);

	if (is_linked && in_own)
		return !*in_own || is_below_any(in_own, left_in_own) ? NULL : path_join(git_dir, in_own);
	if (!in_shared || (is_linked && is_below_any(in_shared, left_in_shared)))
		return NULL;
	return path_join(git_dir, in_shared);
}

static int drop_entries(struct store *store, int64_t parent, const char *const *names)
{
	int r = 0;

	for (; r == 0 && *names; names++)
		r = db_run(store, "DELETE FROM entries WHERE parent = ? AND name = ?", "is", parent, *names)
			    ?: db_run(store, "DELETE FROM entry_history WHERE parent = ? AND name = ?", "is",
				      parent, *names);
	return r;
}

static int join_folders(const struct outer_git *git, struct store *store)
{
	return drop_entries(store, git->shared_node, left_in_shared)
		       ?: drop_entries(store, git->own_node, left_in_own)
		       ?: db_run(store, "UPDATE OR REPLACE entries SET parent = ? WHERE parent = ?", "ii",
				 git->shared_node, git->own_node)
		       ?: db_run(store, "UPDATE OR REPLACE entry_history SET parent = ? WHERE parent = ?", "ii",
				 git->shared_node, git->own_node);
}

int outer_git_bring_in(const struct outer_git *git, struct store *store)
{
	const int64_t project = NODE_PROJECT;
	int r = streq(git->own, git->shared) ? 0 : join_folders(git, store);

	return r ?: db_run(store,
			   "UPDATE OR REPLACE entry_history SET parent = ?, name = '.git' WHERE (parent, name) "
			   "IN (SELECT parent, name FROM entries WHERE node = ? AND parent)",
			   "ii", project, git->shared_node)
		 ?: db_run(store,
			   "UPDATE OR REPLACE entries SET parent = ?, name = '.git' WHERE node = ? AND parent", "ii",
			   project, git->shared_node);
}
