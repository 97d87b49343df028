/* What the session has changed again since an apply stays as it is, but has the applied state as its base.
 * Left so, the undo would pass for the user's own edit, and the next merge would take the applied lines out.
 * A base that a rollback has brought back is older than the apply, and is right as it is. */
#include "tools/apply/undo_session.h"

#include "lib/base/path.h"
#include "lib/store/tie.h"
#include "tools/apply/branch.h"
#include "tools/apply/put_git.h"
#include "tools/apply/undo_dropped.h"
#include "tools/text/hunks.h"

void session_undo_free(struct session_undo *undo)
{
	view_close(&undo->then);
	view_close(&undo->now);
	strings_free(&undo->built_on);
}

static bool holds(struct view *view, const char *path)
{
	const struct record *record = view_base(view, path);

	if (record)
		return true;
	return view_stat(view, path, &record) == 0 && record->mode && !S_ISDIR(record->mode) &&
	       !(record->flags & RECORD_ON_HOST && streq(record->origin, path));
}

static bool has_new_base_in(const struct session_undo *undo, struct view *view, const char *path)
{
	const struct record *then = view_base(undo->then, path);
	const struct record *now = view_base(view, path);

	return now && (!then || then->id != now->id);
}

static bool has_new_base(const struct session_undo *undo, const char *path)
{
	return has_new_base_in(undo, undo->now, path);
}

static bool is_built_on(const struct session_undo *undo, struct view *view, const char *path)
{
	if (!has_new_base_in(undo, view, path) && (holds(undo->then, path) || !holds(view, path)))
		return false;
	return view_host_moved(view, path, view_base(view, path) ?: &no_record) == 0;
}

int session_undo_look(struct edit *edit, void *context)
{
	struct session_undo *undo = context;
	const struct swaps *files = &undo->back->files;
	struct view *detached = NULL;
	int r = view_open(undo->store, undo->done->seq + 1, &undo->then)
			?: view_open(undo->store, undo->back->seq, &undo->now);

	/* This gives the files of a folder that the session has moved since their own bases. */
	if (r == 0 && files->count)
		r = edit_detach(edit, files->items[0].path) ?: edit_view(edit, &detached);
	for (size_t i = 0; r == 0 && i < files->count; i++)
		if (is_built_on(undo, detached, files->items[i].path))
			strings_add(&undo->built_on, files->items[i].path);
	return r;
}

static bool base_has_text(const struct session_undo *undo, const char *path, const char *part)
{
	const struct record *base = view_base(undo->now, path);
	auto_buf struct buf text = { 0 };

	return base && S_ISREG(base->mode) && record_read(undo->store, base, TEXT_LIMIT, &text) == 0 &&
	       strstr(buf_text(&text), part);
}

static bool ref_is_built_on(const struct session_undo *undo, const char *git_dir, const char *name,
			    const char *applied)
{
	auto_free char *path = path_join(git_dir, name);
	auto_free char *packed = path_join(git_dir, "packed-refs");
	auto_free char *loose_line = xformat("%s\n", applied);
	auto_free char *packed_line = xformat("%s %s\n", applied, name);

	if (view_base(undo->now, path))
		return has_new_base(undo, path) && base_has_text(undo, path, loose_line);
	return has_new_base(undo, packed) && base_has_text(undo, packed, packed_line);
}

/* Takes the base from the value @applied to @restored, which is empty if the ref did not exist. */
static int rebase_ref(struct edit *edit, const struct session_undo *undo, const char *git_dir,
		      const char *name, const char *applied, const char *restored)
{
	auto_free char *path = path_join(git_dir, name);
	auto_free char *text = xformat("%s\n", restored);

	if (!ref_is_built_on(undo, git_dir, name, applied))
		return 0;

	return *restored ? put_base_text(edit, path, text, RECORD_FROZEN)
			 : edit_set_base(edit, path, &(struct record){ .flags = RECORD_FROZEN });
}

static char *head_value(const struct head *head)
{
	return head->branch ? xformat("ref: %s", head->branch) : xstrdup(head->id.hex);
}

static int rebase_reftables(struct edit *edit, const struct session_undo *undo, const struct git_step *back)
{
	const struct ref_moves *all = &back->moves;
	auto_ref_moves struct ref_moves moves = { 0 };
	auto_git_files struct git_files files = { 0 };
	auto_session_repo struct session_repo *work = NULL;
	int r = git_files_load(undo->store, undo->now, &files)
			?: session_repo_open(&files, back->root, &work);

	if (r < 0 || !work || work->damage)
		return r;
	for (size_t i = 0; i < all->count; i++)
		if (oid_equal(&refs_find(&work->base, all->items[i].name)->id, &all->items[i].from))
			ref_moves_set(&moves, all->items[i].name, &all->items[i].from, &all->items[i].to);
	if (same_branch(&work->base.head, &all->head_from)) {
		moves.head_from = (struct head){ xstrdup_or_null(all->head_from.branch), all->head_from.id };
		moves.head_to = (struct head){ xstrdup_or_null(all->head_to.branch), all->head_to.id };
	}
	return put_base_tables(edit, work, SIDE_BASE, &moves);
}

/* The applied commits count as the session's own again. */
static int rebase_refs(struct edit *edit, const struct session_undo *undo, const struct git_step *back)
{
	const struct ref_moves *moves = &back->moves;
	auto_free char *applied = head_value(&moves->head_from);
	auto_free char *restored = head_value(&moves->head_to);
	auto_free char *tie = path_join(back->repo->git_dir, TIE_FILE);
	auto_free char *tables = path_join(back->repo->common_dir, "reftable/tables.list");
	int r = 0;

	if (has_new_base(undo, tie))
		return branch_settle_undo(edit, undo->store, undo->now, back);
	if (has_new_base(undo, tables))
		return rebase_reftables(edit, undo, back);
	for (size_t i = 0; r == 0 && i < moves->count; i++)
		r = rebase_ref(edit, undo, back->repo->common_dir, moves->items[i].name,
			       moves->items[i].from.hex, moves->items[i].to.hex);
	if (r == 0 && ref_moves_change_head(moves))
		r = rebase_ref(edit, undo, back->repo->git_dir, "HEAD", applied, restored);
	return r;
}

int session_undo_settle(struct edit *edit, void *context)
{
	const struct session_undo *undo = context;
	int r = edit_take_back(edit, undo->done->seq) ?: restore_dropped(edit, undo);

	for (size_t i = 0; r == 0 && i < undo->built_on.count; i++)
		r = edit_rebase(edit, undo->built_on.items[i]);
	for (size_t i = 0; r == 0 && i < undo->back->repo_count; i++)
		r = rebase_refs(edit, undo, &undo->back->repos[i]);
	return r;
}
