#include "tools/apply/sync_files.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/sync_folders.h"
#include "tools/changes/conflict.h"
#include "tools/changes/corrected.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/ignore.h"
#include "tools/changes/other_side.h"
#include "tools/git/renames.h"

/* How many renames of one file, each in a commit of its own, are followed. */
#define RENAMES_FOLLOWED 8

static bool is_meant(const struct sync *sync, const char *path)
{
	return !sync->request->root || path_below(path, sync->request->root);
}

int sync_open_entry(struct sync *sync)
{
	int64_t seq = 0;

	if (!sync->has_entry && sync->request->starts)
		edit_unlisted(sync->edit);
	else if (!sync->has_entry)
		seq = edit_journal(sync->edit, &(struct journal_entry){ .op = OP_SYNC });
	sync->has_entry = true;
	return seq < 0 ? (int)seq : 0;
}

/* Shows the judgement's result at the path of @change, and makes the other side's file its base. */
static int put_merged(struct sync *sync, const struct changes *changes, const struct change *change,
		      const struct judgement *judgement)
{
	const char *source = change->from ?: change->path;
	int r = sync_open_entry(sync) ?: edit_put_version(sync->edit, change->path, &judgement->result);

	if (r < 0 || !change_is_for_branch(changes, change))
		return r ?: edit_rebase(sync->edit, source);
	return branch_set_base(sync->edit, source, change->from ? &judgement->at_from : &judgement->at_path);
}

/* The other side has made the same change, so it is no longer one. */
static int drop_change(struct sync *sync, const struct changes *changes, const struct change *change)
{
	int r = sync_open_entry(sync);

	if (r < 0)
		return r;
	if (change_is_for_branch(changes, change))
		return branch_set_base(sync->edit, change->path, change->after)
			       ?: change->from ? branch_set_base(sync->edit, change->from, &no_record)
					       : 0;
	return edit_follow_host(sync->edit, change->path)
		       ?: change->from ? edit_follow_host(sync->edit, change->from)
				       : 0;
}

static bool other_side_has(struct changes *changes, const struct change *change, const char *path)
{
	auto_with(record_free) struct record other = { 0 };

	return other_side_of(changes, change, path, &other) < 0 || other.mode;
}

/* Gives the file that the user's commits have made of the missing one of @change, or NULL. */
static char *find_new_name(struct changes *changes, const struct change *change)
{
	const char *head = change_is_for_branch(changes, change) ? changes->workspace->tie.branch : "HEAD";
	auto_free char *found = xstrdup(change->path);
	struct repo *repo = git_summary_repo_of(changes->git_summary, change->path);
	int r = repo ? 0 : -ENOENT;

	for (int i = 0; r == 0 && found && i < RENAMES_FOLLOWED; i++) {
		auto_free char *name = NULL;

		r = rename_on_host(repo, head, path_below(found, repo->root), &name);
		free(found);
		found = name ? path_join(repo->root, name) : NULL;
		if (found && other_side_has(changes, change, found))
			return take(found);
	}
	error_clear();
	return NULL;
}

/* Takes the session's edit along to where the user has moved the file. Returns 1 if it did, 0 or -errno. */
static int follow_rename(struct sync *sync, struct changes *changes, const struct change *change)
{
	auto_judgement struct judgement judgement = { 0 };
	const bool for_branch = change_is_for_branch(changes, change);
	const struct record *seen = NULL;

	if (change->kind != CHANGE_MODIFIED || !change_is_versioned(change) ||
	    other_side_has(changes, change, change->path))
		return 0;

	auto_free char *path = find_new_name(changes, change);
	int r = path ? edit_stat(sync->edit, path, &seen) : 0;
	if (r < 0 || !seen || seen->id || !(for_branch || S_ISREG(seen->mode)))
		return r;

	const struct change moved = { path, NULL, change->before, change->after, .area = change->area };
	r = change_judge(changes, &moved, NULL, MERGE_MARKERS, &judgement);
	if (r < 0 || judgement.state == HOST_CONFLICT || judgement.state == HOST_WITHHELD)
		return r;
	sync->merged++;
	r = put_merged(sync, changes, &moved, &judgement);
	if (r == 0 && for_branch)
		r = edit_remove(sync->edit, change->path)
			    ?: branch_set_base(sync->edit, change->path, &no_record);
	else if (r == 0)
		r = edit_follow_host(sync->edit, change->path);
	return r < 0 ? r : 1;
}

static int put_markers(struct sync *sync, struct changes *changes, const struct change *change,
		       const struct judgement *judgement)
{
	const struct record *const sides[] = { change->before,
					       change->from ? &judgement->at_from : &judgement->at_path,
					       change->after };
	const struct repo *repo = git_summary_repo_of(changes->git_summary, change->path);
	int r = 0;

	sync->has_markers = true;
	if (change_is_versioned(change) && repo)
		r = unmerged_add(&sync->unmerged, repo->root, change->path, sides);
	return r ?: put_merged(sync, changes, change, judgement);
}

static int sync_change(struct sync *sync, struct changes *changes, const struct change *change)
{
	auto_judgement struct judgement judgement = { 0 };
	int r = change_is_for_branch(changes, change)
			? 1
			: view_host_moved(sync->workspace->view, change->from ?: change->path,
					  change->before);

	if (r > 0)
		r = change_judge(changes, change, NULL, MERGE_MARKERS, &judgement);
	if (r < 0)
		return r;
	if (judgement.state == HOST_MERGES) {
		sync->merged++;
		return put_merged(sync, changes, change, &judgement);
	}
	if (judgement.state != HOST_CONFLICT)
		return judgement.state == HOST_SAME ? drop_change(sync, changes, change) : 0;
	r = follow_rename(sync, changes, change);
	if (r != 0 || !change->listed)
		return r < 0 ? r : 0;
	strings_push(&sync->conflicts, project_show_path(&sync->workspace->project, change->path));
	return sync->request->markers && judgement.in_lines ? put_markers(sync, changes, change, &judgement)
							    : 0;
}

/* Whether @path is left to branch_check_out(). */
static bool is_branchs(struct ignores *ignores, const char *path, mode_t mode)
{
	const struct workspace *workspace = ignores->workspace;

	return workspace->tie.branch && path_below(path, workspace->project.root) &&
	       ignores_check(ignores, path, S_ISDIR(mode), true) == 0;
}

/* A file that was changed and changed back is still held, and would hide the host's edits. */
static int release_unchanged(struct sync *sync, const struct changes *changes, const struct differences *held)
{
	auto_ignores struct ignores ignores = { sync->workspace, changes->view, changes->git_summary };
	int r = 0;

	for (size_t i = 0; r == 0 && i < held->count; i++) {
		const struct difference *item = &held->items[i];

		/* A pin, which has no identity on the host, is for the repository that made it to release. */
		if (!item->unchanged || changes_find(changes, item->path) || !is_meant(sync, item->path) ||
		    (sync->request->root && !item->before->host.ino) ||
		    project_area(&sync->workspace->project, item->path) == AREA_GIT ||
		    is_branchs(&ignores, item->path, item->before->mode))
			continue;
		r = view_host_moved(sync->workspace->view, item->path, item->before);
		if (r > 0)
			r = sync_open_entry(sync) ?: edit_follow_host(sync->edit, item->path);
	}
	return r;
}

static int show_unseen(struct sync *sync, const struct changes *changes, const struct differences *held)
{
	auto_strings struct strings paths = { 0 };
	int r = 0;

	find_unseen(changes, held, &paths);
	for (size_t i = 0; r == 0 && i < paths.count; i++)
		if (is_meant(sync, paths.items[i]))
			r = sync_open_entry(sync) ?: edit_follow_host(sync->edit, paths.items[i]);
	return r;
}

int sync_files(struct sync *sync)
{
	auto_changes struct changes changes = { 0 };
	auto_differences struct differences held = { 0 };
	int r = changes_load(sync->workspace, CHANGES_UNINSPECTED, &changes)
			?: view_differences(sync->workspace->view, DIFFERENCES_WITH_UNCHANGED, &held);

	for (size_t i = 0; r == 0 && i < sync->repo_count; i++)
		if (sync->repos[i].work)
			r = sync_open_entry(sync)
				    ?: changes_store_corrections(&changes, sync->edit,
								 sync->repos[i].work->root);
	for (size_t i = 0; r == 0 && i < changes.count; i++)
		if ((changes.items[i].area != AREA_GIT || changes.items[i].listed) &&
		    is_meant(sync, changes.items[i].path))
			r = sync_change(sync, &changes, &changes.items[i]);
	return r ?: release_unchanged(sync, &changes, &held) ?: show_unseen(sync, &changes, &held);
}
