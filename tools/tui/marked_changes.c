#include "tools/tui/marked_changes.h"

#include "lib/base/error.h"
#include "tools/text/merge.h"

static int pick_lines(const struct choices *choices, const struct item *item, const struct mark *mark,
		      char decision, struct marked_changes *marked)
{
	struct selection *picks = decision == DECIDE_APPLY ? &marked->apply : &marked->discard;
	if (!mark_has(mark, decision))
		return 0;

	struct buf *text = selection_add_text(picks);
	int r = choices_text(choices, item, decision, text);
	if (r >= 0 && r != CHOSEN_NOTHING)
		*array_push(picks->picks, picks->count) =
			(struct pick){ item->change, r == CHOSEN_PART ? text : NULL };
	return r < 0 ? r : 0;
}

static void pick_whole(struct change *change, const struct mark *mark, struct marked_changes *marked)
{
	struct selection *picks = mark->decision == DECIDE_APPLY ? &marked->apply : &marked->discard;

	*array_push(picks->picks, picks->count) =
		(struct pick){ change, NULL, mark->resolution, mark->has_text ? &mark->text : NULL };
}

static int pick_item(const struct choices *choices, const struct item *item, const struct mark *mark,
		     struct marked_changes *marked)
{
	struct changes *changes = choices->marks->changes;

	if (item->change && mark->decision == DECIDE_MIXED)
		return pick_lines(choices, item, mark, DECIDE_APPLY, marked)
			       ?: pick_lines(choices, item, mark, DECIDE_DISCARD, marked);
	if (item->change)
		pick_whole(item->change, mark, marked);
	for (size_t i = item->fold ? item->fold->first : 0; item->fold && i < item->fold->end; i++)
		if (changes->items[i].listed && fold_holds(item->fold, &changes->items[i]))
			pick_whole(&changes->items[i], mark, marked);
	return 0;
}

int marked_changes_make(const struct choices *choices, struct marked_changes *marked)
{
	const struct marks *marks = choices->marks;
	const struct outline *outline = choices->outline;
	bool whole = true;

	for (const struct item *item = outline->items; item < outline->items + outline->item_count; item++) {
		const struct mark *mark = marks_find(marks, item);

		whole &= !item_is_committable(item) || (mark && mark->decision == DECIDE_APPLY);
		int r = mark && mark->decision != DECIDE_LEAVE ? pick_item(choices, item, mark, marked) : 0;
		if (r < 0)
			return r;
	}
	for (const struct pick *pick = marked->apply.picks; pick < marked->apply.picks + marked->apply.count;
	     pick++) {
		int r = change_inspect(marks->changes, pick->change);
		if (r < 0)
			return r;
		marked->touches_project |= change_is_committable(pick->change);
		marked->unsettled +=
			pick->change->host == HOST_CONFLICT && !pick->resolution && !pick->settled;
	}
	changes_foreach(change, marks->changes) {
		whole &= !change->unselected || !change_is_committable(change) || change_is_folder(change);
	}
	marked->apply.whole_project = whole && (marked->touches_project || marks->commits);
	return 0;
}

void marked_changes_free(struct marked_changes *marked)
{
	selection_free(&marked->apply);
	selection_free(&marked->discard);
}

/* Whether the session still has the very file that was reviewed. */
static bool is_as_reviewed(const struct change *now, const struct change *reviewed)
{
	const struct record *a = now->after;
	const struct record *b = reviewed->after;

	return a->mode == b->mode &&
	       (!S_ISREG(a->mode) || (a->size == b->size && a->mtime == b->mtime && a->ctime == b->ctime));
}

/* Applying some hunks may have rewritten the session's file, with the user's own edits merged in. */
static int renew_pick(struct changes *changes, const struct pick *old, struct change *now,
		      struct selection *renewed)
{
	struct store *store = changes->workspace->store;
	auto_buf struct buf reviewed = { 0 };
	auto_buf struct buf present = { 0 };
	struct pick pick = { now };

	if (old->partial) {
		struct buf *kept = selection_add_text(renewed);

		if (record_read(store, old->change->after, TEXT_LIMIT, &reviewed) < 0 ||
		    record_read(store, now->after, TEXT_LIMIT, &present) < 0 ||
		    merge_texts(&reviewed, &present, old->partial, MERGE_MARKERS, kept) != MERGE_CLEAN)
			return -ESTALE;
		pick.partial = kept;
	} else if (!is_as_reviewed(now, old->change)) {
		return -ESTALE;
	}
	*array_push(renewed->picks, renewed->count) = pick;
	return 0;
}

/* Looks at the session afresh, since an apply or the jail may have changed it. */
static int discard_as_reviewed(const struct workspace *reviewed, const struct selection *picks)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	auto_selection struct selection renewed = { 0 };

	int r = workspace_open_named(reviewed->project.root, reviewed->session->name, &workspace);
	if (r >= 0)
		r = changes_load(&workspace, CHANGES_UNINSPECTED, &changes);
	if (r < 0)
		return r;

	for (const struct pick *old = picks->picks; old < picks->picks + picks->count; old++) {
		struct change *now = changes_find(&changes, old->change->path);

		if (now && renew_pick(&changes, old, now, &renewed) < 0) {
			auto_free char *path = project_show_path(&workspace.project, now->path);

			notice("'%s' has changed since you marked it, so it is not discarded", path);
		}
	}
	return renewed.count ? discard_changes(&changes, renewed.picks, renewed.count) : 0;
}

int marked_changes_carry_out(struct changes *changes, const struct marked_changes *marked,
			     const struct apply_request *request)
{
	int r = marked->apply.count || marked->apply.whole_project ? apply_changes(changes, request) : 0;

	return r < 0 || !marked->discard.count ? r
					       : discard_as_reviewed(changes->workspace, &marked->discard);
}
