#include "tools/apply/branch_files.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "tools/changes/edit_steps.h"
#include "tools/git/blobs.h"
#include "tools/git/commit.h"
#include "tools/git/index.h"
#include "tools/git/process.h"

struct branch_checkout {
	struct edit *edit;
	const struct workspace *workspace;
	struct repo *repo;
	/* What the session has changed. */
	struct differences changed;
	/* All the files of the branch, and those that differ from what the session was last given. */
	struct entry_edits all;
	struct entry_edits moved;
	struct git_index host_index;
	struct blobs *blobs;
};

static void branch_checkout_free(struct branch_checkout *checkout)
{
	differences_free(&checkout->changed);
	entry_edits_free(&checkout->all);
	entry_edits_free(&checkout->moved);
	index_free(&checkout->host_index);
	blobs_close(&checkout->blobs);
}

bool may_show_from_git(const struct workspace *workspace, const char *path)
{
	const struct verdict verdict = paths_decide(workspace->paths, path, S_IFREG);

	return verdict.access > ACCESS_UNREADABLE && verdict.access != ACCESS_SHARED && !verdict.ask &&
	       !verdict.scrub && !verdict.substitute;
}

int branch_set_base(struct edit *edit, const char *path, const struct record *record)
{
	auto_free char *folder = path_parent(path);
	const struct record *above = &no_record;
	const struct record *seen = &no_record;
	struct record base = *record;
	int r = edit_stat(edit, path, &seen) ?: edit_stat(edit, folder, &above);

	/* With no base and no file, the name would follow the host again, whose own checkout may have it. */
	if (r == 0 && !record->mode && !seen->mode && S_ISDIR(above->mode))
		return edit_pin(edit, path, &no_record);
	if (r == 0 && S_ISREG(record->mode) && record->flags & RECORD_ON_HOST)
		r = edit_store_stand_in(edit, record, path, &base);
	return r ?: edit_set_base(edit, path, &base);
}

static bool has_folder(const struct branch_checkout *checkout, const char *name)
{
	const struct entry_edits *all = &checkout->all;
	size_t at = search_place(&name, all->items, all->count, sizeof(*all->items), order_by_path);

	return at < all->count && *(path_below(all->items[at].path, name) ?: "");
}

/* A folder goes with the last file in it. */
static int remove_file(const struct branch_checkout *checkout, const char *name)
{
	auto_free char *path = path_join(checkout->repo->root, name);
	auto_free char *folder = path_parent(name);
	auto_strings struct strings names = { 0 };
	int r = edit_list(checkout->edit, path, &names);

	if (r < 0 || names.count || differences_find(&checkout->changed, path))
		return r;
	r = edit_pin(checkout->edit, path, &no_record);
	return r < 0 || !*folder || has_folder(checkout, folder) ? r : remove_file(checkout, folder);
}

/* Hides the host's file @name unless the branch has it, and with it the folders that only the host has. */
static int hide_file(const struct branch_checkout *checkout, const char *name)
{
	for (const char *end = name; *end;) {
		end = strchrnul(end + 1, '/');

		auto_free char *part = xstrndup(name, end - name);
		auto_free char *path = path_join(checkout->repo->root, part);
		const struct entry_edit *file = entry_edits_find(&checkout->all, part);
		const struct record *seen = NULL;

		if (file && (!*end || file->after.mode == MODE_SUBMODULE))
			return 0;
		if (*end && has_folder(checkout, part))
			continue;

		int r = edit_stat(checkout->edit, path, &seen);
		if (r < 0 || !seen->mode)
			return r;
		if (!seen->id && streq(seen->origin ?: "", path))
			return edit_pin(checkout->edit, path, &no_record);
	}
	return 0;
}

static int hide_hosts_files(const struct branch_checkout *checkout)
{
	const struct git_index *index = &checkout->host_index;
	auto_buf struct buf untracked = { 0 };
	int r = git_run(checkout->repo,
			&(struct git_call){ WORDS("ls-files", "-z", "--others", "--exclude-standard"),
					    .output = &untracked });

	for (size_t at = 0; r == 0 && at < untracked.length; at += strlen(untracked.data + at) + 1)
		r = hide_file(checkout, untracked.data + at);
	for (size_t i = 0; r == 0 && i < index->count; i++)
		r = hide_file(checkout, index->items[i].path);
	return r;
}

/* A merge or rebase that the user is in the middle of is not the session's. */
static int hide_hosts_operation(const struct branch_checkout *checkout)
{
	auto_strings struct strings names = { 0 };
	int r = 0;

	list_folder(AT_FDCWD, checkout->repo->git_dir, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *path = path_join(checkout->repo->git_dir, names.items[i]);
		const struct record *seen = &no_record;

		if (operation_named(names.items[i]))
			r = edit_stat(checkout->edit, path, &seen);
		if (r == 0 && seen->mode && !seen->id)
			r = edit_pin(checkout->edit, path, &no_record);
	}
	return r;
}

/* Makes sure of the folder @path, as one that is no change. Returns 1 if a file is in the way, 0 or -errno.
 */
static int pin_folder(const struct branch_checkout *checkout, const char *path)
{
	const int64_t now = clock_ns(CLOCK_REALTIME);
	const struct record folder = {
		.mode = S_IFDIR | 0755, .flags = RECORD_OWN_MODE, .atime = now, .mtime = now
	};
	auto_free char *parent = path_parent(path);
	const struct record *seen = NULL;
	int r = edit_stat(checkout->edit, path, &seen);

	if (r < 0 || streq(path, checkout->repo->root) || (seen->mode && !(seen->flags & RECORD_ON_HOST)) ||
	    seen->flags & RECORD_OWN_MODE)
		return r ?: !S_ISDIR(seen->mode);
	if (seen->mode)
		return S_ISDIR(seen->mode)
			       ? pin_folder(checkout, parent) ?: edit_pin_folder(checkout->edit, path)
			       : 1;
	return pin_folder(checkout, parent)
		       ?: edit_put(checkout->edit, path, &folder) ?: edit_set_base(checkout->edit, path, &folder);
}

/* The host's own file serves if it is the same, since that keeps its time, which builds go by. */
static int pin_file(const struct branch_checkout *checkout, const struct entry_edit *file, const char *path,
		    bool is_held)
{
	auto_with(record_free) struct record version = { 0 };
	auto_free char *folder = path_parent(path);
	const struct record *seen = NULL;
	struct git_entry entry = { 0 };
	int r = edit_stat(checkout->edit, path, &seen);

	if (r < 0 || S_ISDIR(seen->mode) ||
	    (!seen->mode && index_find(&checkout->host_index, file->path)->sparse))
		return r;

	const bool is_same = seen->mode &&
			     blobs_store_record(checkout->blobs, file->path, checkout->workspace->store, seen,
						&file->after, &entry) == 0 &&
			     entry_equal(&entry, &file->after);
	r = pin_folder(checkout, folder);
	if (r == 0 && !is_same)
		r = blobs_check_out(checkout->blobs, file->path, &file->after, seen->mode, &version);
	if (r == 0 && !(is_same && is_held))
		r = edit_pin(checkout->edit, path, is_same ? seen : &version);
	return r < 0 ? r : 0;
}

static int pin_files(const struct branch_checkout *checkout)
{
	struct view *view = NULL;
	int r = edit_view(checkout->edit, &view);

	for (size_t i = 0; r >= 0 && i < checkout->all.count; i++) {
		const struct entry_edit *file = &checkout->all.items[i];
		auto_free char *path = path_join(checkout->repo->root, file->path);
		const bool is_held = view_base(view, path);

		if ((is_held && !entry_edits_find(&checkout->moved, file->path)) ||
		    differences_find(&checkout->changed, path) ||
		    !may_show_from_git(checkout->workspace, path))
			continue;
		r = file->after.mode == MODE_SUBMODULE ? pin_folder(checkout, path)
						       : pin_file(checkout, file, path, is_held);
	}
	return r < 0 ? r : 0;
}

int branch_check_out(struct edit *edit, const struct workspace *workspace, struct repo *repo,
		     const struct oid *tip)
{
	auto_with(branch_checkout_free) struct branch_checkout checkout = { edit, workspace, repo,
									    .blobs = blobs_open(repo) };
	struct view *view = NULL;
	int r = tree_compare(repo, &no_oid, tip, &checkout.all)
			?: tree_compare(repo, &workspace->tie.files, tip, &checkout.moved);

	if (r == 0)
		r = index_read(repo, NULL, &checkout.host_index)
			    ?: edit_view(edit, &view) ?: view_differences(view, 0, &checkout.changed);
	for (size_t i = 0; r == 0 && i < checkout.moved.count; i++)
		if (!checkout.moved.items[i].after.mode)
			r = remove_file(&checkout, checkout.moved.items[i].path);
	return r ?: hide_hosts_files(&checkout) ?: hide_hosts_operation(&checkout) ?: pin_files(&checkout);
}

int branch_show_files(struct edit *edit, const struct workspace *workspace)
{
	const struct tie *tie = &workspace->tie;
	auto_repo struct repo *repo = NULL;

	return repo_open(&workspace->project, workspace->project.root, &repo)
		       ?: branch_check_out(edit, workspace, repo,
					   oid_is_set(&tie->files) ? &tie->files : &tie->base);
}

/* The file itself stays as it was in the view @before, whatever the undo has put back. */
static int take_back_file(struct edit *edit, struct view *before, struct blobs *blobs, const char *path,
			  const struct entry_edit *file)
{
	auto_with(record_free) struct record version = { 0 };
	const struct record *kept = &no_record;
	const struct record *seen = &no_record;
	int r = view_stat(before, path, &kept) ?: edit_stat(edit, path, &seen);

	if (r == 0 && !record_is_same_version(kept, seen))
		r = edit_put(edit, path, kept);
	if (r == 0)
		r = blobs_check_out(blobs, file->path, &file->after, kept->mode, &version);
	return r ?: branch_set_base(edit, path, &version);
}

int branch_take_back_files(struct edit *edit, struct view *before, struct repo *repo, const struct oid *from,
			   const struct oid *to)
{
	auto_entry_edits struct entry_edits files = { 0 };
	auto_blobs struct blobs *blobs = blobs_open(repo);
	int r = tree_compare(repo, from, to, &files);

	for (size_t i = 0; r == 0 && i < files.count; i++) {
		auto_free char *path = path_join(repo->root, files.items[i].path);

		r = take_back_file(edit, before, blobs, path, &files.items[i]);
	}
	return r;
}
