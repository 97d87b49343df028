#include "tools/apply/own_tree.h"

#include "lib/base/path.h"
#include "lib/base/process.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/sync.h"
#include "tools/changes/edit_steps.h"
#include "tools/git/blobs.h"
#include "tools/git/renames.h"
#include "tools/git/session_index.h"
#include "tools/transaction/transaction.h"

/* How often the host's HEAD is looked at again, if it moves on meanwhile, as it does in a rebase. */
#define ROUNDS 20

struct tree_pinning {
	struct workspace *workspace;
	const char *root;
	struct git_files files;
	struct session_repo *work;
	/* The HEAD that the user has checked out. */
	struct head host;
	/* What the user's commits changed since the session's git stopped following them. */
	struct entry_edits moved;
	struct session_index index;
	struct blobs *blobs;
	struct renames renames;
	struct edit *edit;
	/* The folders in which something has been hidden. */
	struct strings hidden_in;
};

static void tree_pinning_free(struct tree_pinning *pinning)
{
	edit_end(&pinning->edit);
	strings_free(&pinning->hidden_in);
	renames_free(&pinning->renames);
	blobs_close(&pinning->blobs);
	session_index_free(&pinning->index);
	entry_edits_free(&pinning->moved);
	free(pinning->host.branch);
	session_repo_close(&pinning->work);
	git_files_free(&pinning->files);
}

/* Whether the session has left @path, and the way to it, to the host. A secret is never taken from git. */
static bool follows_host(const struct tree_pinning *pinning, const char *path)
{
	const struct verdict verdict = paths_decide(pinning->workspace->paths, path, S_IFREG);
	auto_free char *folder = path_parent(path);
	const struct record *seen = NULL;
	struct view *view = NULL;

	if (verdict.access != ACCESS_STAGED || verdict.ask || verdict.scrub || verdict.substitute ||
	    edit_view(pinning->edit, &view) < 0 || view_base(view, path) ||
	    view_stat(view, path, &seen) < 0 || seen->id || (seen->mode && !streq(seen->origin ?: "", path)))
		return false;
	return seen->mode || (view_stat(view, folder, &seen) == 0 && S_ISDIR(seen->mode)) ||
	       follows_host(pinning, folder);
}

static int hide(struct tree_pinning *pinning, const char *path)
{
	strings_push(&pinning->hidden_in, path_parent(path));
	return edit_pin(pinning->edit, path, &(struct record){ 0 });
}

static int hide_if_empty(struct tree_pinning *pinning, const char *folder)
{
	auto_strings struct strings names = { 0 };
	const struct record *seen = NULL;
	int r = edit_list(pinning->edit, folder, &names) ?: edit_stat(pinning->edit, folder, &seen);

	if (r != 0 || names.count || !S_ISDIR(seen->mode) || seen->flags & RECORD_OWN_MODE ||
	    streq(folder, pinning->root))
		return r;
	return hide(pinning, folder);
}

/* A folder that only the other branch has goes with the last file in it, and so may the one above. */
static int hide_emptied_folders(struct tree_pinning *pinning)
{
	int r = 0;

	while (r == 0 && pinning->hidden_in.count) {
		auto_strings struct strings folders = pinning->hidden_in;

		pinning->hidden_in = (struct strings){ 0 };
		strings_sort_unique(&folders);
		for (size_t i = 0; r == 0 && i < folders.count; i++)
			r = hide_if_empty(pinning, folders.items[i]);
	}
	return r;
}

static int pin(struct tree_pinning *pinning, const char *name, const struct git_entry *entry)
{
	auto_with(record_free) struct record version = { 0 };
	auto_free char *path = path_join(pinning->work->root, name);
	const struct record *seen = NULL;
	int r = edit_stat(pinning->edit, path, &seen);

	if (r != 0 || !follows_host(pinning, path) || session_index_skips(&pinning->index, name) ||
	    S_ISDIR(seen->mode))
		return r;
	if (!entry->mode)
		return seen->mode ? hide(pinning, path) : 0;
	return blobs_check_out(pinning->blobs, name, entry, seen->mode, &version)
		       ?: edit_pin(pinning->edit, path, &version);
}

/* A file in a folder that the session has moved still has its bytes at the old name, on the host. */
static int keep_moved(struct tree_pinning *pinning, const struct entry_edit *old)
{
	auto_with(record_free) struct record version = { 0 };
	auto_with(record_free) struct record base = { 0 };
	auto_free char *source = path_join(pinning->work->root, old->path);
	const struct record *seen = NULL;
	struct record kept = { 0 };
	const char *name = NULL;
	struct git_entry entry = { 0 };
	int r = renames_follow(&pinning->renames, old->path, &name);

	if (r < 0 || !name)
		return r;

	auto_free char *path = path_join(pinning->work->root, name);
	r = edit_stat(pinning->edit, path, &seen)
		    ?: tree_lookup(pinning->work->repo, &pinning->work->now.head.id, name, &entry);
	if (r != 0 || seen->flags & RECORD_DISGUISED ||
	    !(seen->mode ? seen->flags & RECORD_ON_HOST && streq(seen->origin, source)
			 : !old->after.mode && follows_host(pinning, path)))
		return r;
	r = blobs_check_out(pinning->blobs, name, &entry, seen->mode, &version)
		    ?: blobs_check_out(pinning->blobs, old->path, &old->before, seen->mode, &base);
	if (r == 0)
		r = edit_store_stand_in(pinning->edit, &version, source, &kept)
			    ?: edit_put(pinning->edit, path, &kept);
	return r ?: edit_store_stand_in(pinning->edit, &base, source, &kept) ?: edit_set_base(pinning->edit, source, &kept);
}

/* What is to be hidden comes first, since a file of one branch may be a folder of the other. */
static int pin_moved(struct tree_pinning *pinning, bool hides)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < pinning->moved.count; i++) {
		const struct entry_edit *edit = &pinning->moved.items[i];
		struct git_entry entry = { 0 };

		r = tree_lookup(pinning->work->repo, &pinning->work->now.head.id, edit->path, &entry);
		if (r < 0 || hides != !entry.mode || entry.mode == MODE_SUBMODULE)
			continue;
		r = entry_equal(&entry, &edit->after) ? 0 : pin(pinning, edit->path, &entry);
		if (r == 0 && hides && edit->before.mode)
			r = keep_moved(pinning, edit);
	}
	return r;
}

static int find_moved(struct tree_pinning *pinning)
{
	struct session_repo *work = pinning->work;
	auto_strings struct strings names = { 0 };
	int r = tree_compare(work->repo, &work->base.head.id, &pinning->host.id, &pinning->moved);

	for (size_t i = 0; i < pinning->moved.count; i++)
		strings_add(&names, pinning->moved.items[i].path);
	session_index_read(&pinning->files, SIDE_SESSION, work->git_dir, &pinning->index);
	pinning->renames = (struct renames){ work->repo, work->base.head.id, work->now.head.id };
	pinning->blobs = blobs_open(work->repo);
	return r < 0 ? r : blobs_prepare(pinning->blobs, &names);
}

/* On the same branch the user's edits show in the jail as they are made, and so do those that they commit. */
static int has_left_branch(const struct tree_pinning *pinning)
{
	const struct head *base = &pinning->work->base.head;

	if (!same_branch(base, &pinning->host) || base->branch)
		return !same_branch(base, &pinning->host);

	int r = commit_descends(pinning->work->repo, &pinning->host.id, &base->id);
	return r < 0 ? r : !r;
}

/* A session on a branch of its own has all of its files pinned, so only the user's new ones need hiding. */
static int keep_branch(struct tree_pinning *pinning)
{
	return edit_begin_unlisted(pinning->workspace->store, &pinning->edit) ?: branch_show_files(pinning->edit, pinning->workspace) ?: edit_commit(pinning->edit);
}

/* With @always it pins also on the same branch. It leaves the edit open, so the jail is still held. */
static int keep_tree(struct tree_pinning *pinning, bool always)
{
	struct workspace *workspace = pinning->workspace;
	auto_strings struct strings pinned = { 0 };

	if (workspace->tie.branch && streq(pinning->root, workspace->project.root))
		return keep_branch(pinning);

	int r = git_files_load(workspace->store, workspace->view, &pinning->files)
			?: session_repo_open(&pinning->files, pinning->root, &pinning->work);

	if (r < 0 || !pinning->work || pinning->work->is_new || pinning->work->is_gone ||
	    pinning->work->damage)
		return r;
	r = head_read(pinning->work->repo, &pinning->host) ?: always ? 1 : has_left_branch(pinning);
	if (r >= 0)
		r = r ? find_moved(pinning) : view_pinned(workspace->view, pinning->root, &pinned);
	if (r < 0 || (!pinning->moved.count && !pinned.count))
		return r;
	r = edit_begin_unlisted(workspace->store, &pinning->edit) ?: edit_unpin(pinning->edit, pinning->root, UNPIN_IDLE) ?: pin_moved(pinning, true);
	return r ?: hide_emptied_folders(pinning) ?: pin_moved(pinning, false) ?: edit_commit(pinning->edit);
}

static int keep_unsynced_tree(struct workspace *workspace, const char *root)
{
	auto_with(tree_pinning_free) struct tree_pinning pinning = { workspace, root };

	return view_is_tool_data(workspace->view, root, S_IFDIR) ? 0 : keep_tree(&pinning, true);
}

int keep_own_tree(struct workspace *workspace)
{
	auto_close int lock = transaction_lock(&workspace->project);
	auto_git_files struct git_files files = { 0 };
	auto_strings struct strings roots = { 0 };
	int r = lock < 0 ? lock : workspace_look(workspace) ?: git_files_load(workspace->store, workspace->view, &files);

	if (r == 0)
		git_files_roots(&files, &roots);
	for (size_t i = 0; r == 0 && i < roots.count; i++)
		r = keep_unsynced_tree(workspace, roots.items[i]);
	return r;
}

/* Returns 1 if the host's HEAD has moved on meanwhile, 0 or -errno. */
static int keep_tree_once(struct workspace *workspace, const char *root)
{
	auto_close int lock = transaction_lock(&workspace->project);
	auto_with(tree_pinning_free) struct tree_pinning pinning = { workspace, root };
	struct head now = { 0 };
	int r = lock < 0 ? lock : workspace_look(workspace) ?: keep_tree(&pinning, false);

	if (r < 0 || !oid_is_set(&pinning.host.id))
		return r ?: process_silence(STDOUT_FILENO, STDOUT_FILENO);
	r = head_read(pinning.work->repo, &now)
		    ?: !same_branch(&now, &pinning.host) || !oid_equal(&now.id, &pinning.host.id);
	free(now.branch);
	/* Ending the edit waits for the kernel, and that may wait for the request which the daemon holds. */
	return r ?: process_silence(STDOUT_FILENO, STDOUT_FILENO);
}

int follow_host_head(struct workspace *workspace, const char *git_dir)
{
	auto_free char *root = git_dir_root(&workspace->project, git_dir);
	int r = root && repo_exists(root) ? workspace_look(workspace) : 1;

	if (r != 0 || view_is_tool_data(workspace->view, root, S_IFDIR))
		return r < 0 ? r : 0;
	if (!view_git_is_frozen(workspace->view, git_dir))
		return sync_session(workspace, &(struct sync_request){ SYNC_FILES, .root = root });
	r = 1;
	for (int round = 0; r > 0 && round < ROUNDS; round++)
		r = keep_tree_once(workspace, root);
	return r < 0 ? r : 0;
}
