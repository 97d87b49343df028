#include "fs/tree/git.h"

#include "fs/tree/committer.h"
#include "fs/tree/host_head.h"
#include "fs/tree/node.h"
#include "lib/edit/edit.h"
#include "lib/edit/git_state.h"
#include "lib/git/index_file.h"

struct git_state {
	/* The host's index as it was when git last took the lock on one, which it does before it reads it. */
	char *locked_dir;
	int locked_index_fd;
	/* The host's index that the last one found only refreshed was compared with. */
	struct host_id refreshed_from;
};

struct freeze {
	struct store *store;
	struct strings dirs;
	int result;
};

static struct git_state *state_of(struct tree *tree)
{
	if (!tree->git) {
		tree->git = xalloc(sizeof(*tree->git));
		tree->git->locked_index_fd = -EBADF;
	}
	return tree->git;
}

void git_forget(struct tree *tree)
{
	strings_free(&tree->frozen_git_dirs);
	if (!tree->git)
		return;
	close_fd(&tree->git->locked_index_fd);
	free(tree->git->locked_dir);
	free(take(tree->git));
}

static bool host_has(const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	struct stat st;

	return stat_without_links(path, &st) == 0;
}

static bool is_host_git_dir(struct node *folder, const char *path)
{
	tree_unlock_for_io(folder->tree, folder);
	bool is = host_has(path, "HEAD") && (host_has(path, "objects") || host_has(path, "commondir"));
	tree_lock(folder->tree);
	return is;
}

/* The host's git directory whose HEAD, index or refs @path is among, unless that is frozen; or NULL. */
static char *live_git_dir(struct node *parent, const char *path)
{
	auto_nodes struct nodes above = { 0 };

	for (struct node *at = parent; at && at->folder->in_git;
	     at = at->entries ? at->entries->parent : NULL)
		*array_push(above.items, above.count) = node_pin(at);
	for (size_t i = 0; i < above.count; i++) {
		auto_free char *folder = xstrdup_or_null(above.items[i]->record.origin);
		const char *name =
			record_is_open_folder(&above.items[i]->record) ? path_below(path, folder) : NULL;

		if (name && git_unit_has(name) &&
		    (git_is_frozen(parent->tree, folder) || is_host_git_dir(above.items[i], folder)))
			return git_is_frozen(parent->tree, folder) ? NULL : take(folder);
	}
	return NULL;
}

static int open_host_index(const char *git_dir)
{
	auto_free char *path = path_join(git_dir, "index");

	return open_without_links(path, O_RDONLY | O_NONBLOCK);
}

/* Replaces the index that is held open by that of @git_dir, if @locked. */
static void note_index_lock(struct node *git_dir, bool locked)
{
	struct git_state *git = state_of(git_dir->tree);
	char *path =
		locked && record_is_open_folder(&git_dir->record) ? xstrdup(git_dir->record.origin) : NULL;
	int fd = take_fd(&git->locked_index_fd);

	free(take(git->locked_dir));
	tree_unlock_for_io(git_dir->tree, git_dir);
	close_fd(&fd);
	fd = path ? open_host_index(path) : -EBADF;
	tree_lock(git_dir->tree);
	close_fd(&git->locked_index_fd);
	free(git->locked_dir);
	git->locked_dir = path;
	git->locked_index_fd = fd;
}

static int read_index(int fd, struct buf *out)
{
	if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -EBADF;
	return read_all(fd, GIT_INDEX_LIMIT, out);
}

static bool host_index_differs(const char *git_dir, int old_fd)
{
	auto_close int fd = open_host_index(git_dir);
	auto_buf struct buf then = { 0 };
	auto_buf struct buf now = { 0 };
	struct stat old;
	struct stat current;

	if (fstat(old_fd, &old) < 0 || fstat(fd, &current) < 0 || current.st_ino == old.st_ino)
		return false;
	return read_index(old_fd, &then) < 0 || read_index(fd, &now) < 0 ||
	       !git_index_same_staging(&then, &now);
}

/* Whether the user staged or committed while the jail's git held its lock, which the host's does not see. */
static bool index_moved_under_lock(struct tree *tree)
{
	struct git_state *git = state_of(tree);
	auto_free char *git_dir = xstrdup_or_null(git->locked_dir);

	if (!git_dir)
		return false;

	int fd = fcntl(git->locked_index_fd, F_DUPFD_CLOEXEC, 0);
	tree_unlock_for_io(tree, NULL);
	bool moved = host_index_differs(git_dir, fd);
	close_fd(&fd);
	tree_lock(tree);
	return moved;
}

static bool is_only_refreshed(struct node *incoming, const char *git_dir)
{
	auto_buf struct buf ours = { 0 };
	auto_buf struct buf theirs = { 0 };
	struct stat st;

	if (!S_ISREG(incoming->record.mode) || incoming->record.origin ||
	    incoming->record.flags & RECORD_ON_HOST ||
	    record_read(incoming->tree->store, &incoming->record, GIT_INDEX_LIMIT, &ours) < 0)
		return false;
	tree_unlock_for_io(incoming->tree, NULL);
	int fd = open_host_index(git_dir);
	bool same =
		fstat(fd, &st) == 0 && read_index(fd, &theirs) == 0 && git_index_same_staging(&ours, &theirs);
	close_fd(&fd);
	tree_lock(incoming->tree);
	if (same)
		state_of(incoming->tree)->refreshed_from = host_id_from_stat(&st);
	return same;
}

static void run_freeze(void *argument)
{
	struct freeze *freeze = argument;
	auto_edit struct edit *edit = NULL;

	int r = edit_begin(freeze->store, &edit);
	if (r == 0)
		edit_unlisted(edit);
	for (size_t i = 0; r == 0 && i < freeze->dirs.count; i++)
		r = edit_freeze_git(edit, freeze->dirs.items[i]);
	freeze->result = r < 0 ? r : edit_commit(edit);
}

static int freeze_repository(struct tree *tree, const char *git_dir)
{
	const struct project *project = tree->project;
	struct freeze freeze = { committer_store(tree) };
	int64_t point;

	/* A linked worktree has its HEAD and index in one place, and its refs in another. */
	if (project->git_dir &&
	    (streq(git_dir, project->git_dir) || streq(git_dir, project->git_common_dir))) {
		strings_add(&freeze.dirs, project->git_dir);
		git_dir = project->git_common_dir;
	}
	strings_add(&freeze.dirs, git_dir);

	int r = tree_lease(tree, &point);
	if (r == 0) {
		tree->options.run_unconfined(run_freeze, &freeze);
		tree_end_lease(tree, point);
	}
	strings_free(&freeze.dirs);
	r = r < 0 ? r : freeze.result;
	/* The host's git was at work on the same files; the jail's reports it, and can be run again. */
	return r == -ESTALE ? -EBUSY : r;
}

int git_before_change(struct node *parent, const char *name, struct node *incoming)
{
	struct tree *tree = parent->tree;
	auto_free char *path = parent->folder->in_git ? node_path(parent, name) : NULL;
	auto_free char *git_dir = path ? live_git_dir(parent, path) : NULL;

	if (!git_dir)
		return 0;
	if (incoming && streq(name, "index") && is_only_refreshed(incoming, git_dir))
		return 1;
	if (index_moved_under_lock(tree))
		return -EBUSY;
	return freeze_repository(tree, git_dir);
}

void git_before_create(struct node *parent, const char *name)
{
	if (!parent->folder->in_git || !streq(name, "index.lock") || !record_is_open_folder(&parent->record))
		return;

	auto_free char *git_dir = node_path(parent, "");
	if (git_dir)
		host_head_await(parent->tree, git_dir);
}

int git_before_write(struct node *node)
{
	if (!node->entries || !node->entries->parent->folder->in_git)
		return 0;

	auto_node struct node *parent = node_pin(node->entries->parent);
	auto_free char *name = xstrdup(node->entries->name);
	return git_before_change(parent, name, NULL);
}

void git_adopt_folder(struct node *folder, const struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);

	if (!parent->folder->in_git || !record_is_open_folder(&parent->record) || !parent->entries ||
	    !streq(parent->entries->name, "objects") || (entry && entry->binding.covers) ||
	    after_prefix(name, "tmp_"))
		return;
	folder->record.flags |= RECORD_ON_HOST;
	folder->record.origin = path_join(parent->record.origin, name);
}

void git_note_name(struct node *parent, const char *name, bool exists)
{
	if (parent->folder->in_git && streq(name, "index.lock"))
		note_index_lock(parent, exists);
}

void git_mark_refreshed(struct node *index)
{
	index->record.flags |= RECORD_REFRESHED;
	index->record.host = state_of(index->tree)->refreshed_from;
}
