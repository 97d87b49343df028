/* Finds the files that were applied while the session's git stayed as it was, as in a partial apply. That git
 * does not know the commits which hold them, so it is no judge of what is uncommitted there. */
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/store/journal.h"
#include "tools/git/session_repo.h"
#include "tools/git/version.h"

/* Stops at the entry that last let the session's git catch up. */
static int add_applied(const struct journal_entry *entry, void *context)
{
	struct session_repo *work = context;
	auto_differences struct differences held = { 0 };
	auto_differences struct differences later = { 0 };
	auto_view struct view *before = NULL;
	auto_view struct view *after = NULL;

	if (entry->op == OP_SYNC)
		return 1;

	int r = view_open(work->files->store, entry->seq + 1, &after);
	if (r < 0 || !view_git_is_frozen(after, work->git_dir))
		return r ?: 1;
	r = view_open(work->files->store, entry->seq, &before) ?: view_differences(before, 0, &held);
	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		const struct record *now = NULL;

		r = view_stat(after, item->path, &now);
		if (r == 0 && (now->id != item->after->id ||
			       base_node(before, item->path) != base_node(after, item->path)))
			strings_add(&work->applied, item->path);
	}
	/* An apply of an earlier point also brings files that the session has deleted since. */
	r = r ?: view_differences(after, 0, &later);
	for (size_t i = 0; r == 0 && i < later.count; i++)
		if (base_node(before, later.items[i].path) != base_node(after, later.items[i].path))
			strings_add(&work->applied, later.items[i].path);
	return r;
}

int session_repo_changed_since_apply(struct session_repo *work, const char *name)
{
	const struct journal_query query = { .ops = OP_BIT(OP_APPLY) | OP_BIT(OP_SYNC),
					     .newest_first = true };
	auto_free char *path = path_join(work->root, name);
	const struct record *seen = NULL;
	int r = work->has_applied ? 0 : journal_each(work->files->store, &query, add_applied, work);

	if (!work->has_applied)
		strings_sort_unique(&work->applied);
	work->has_applied = true;
	if (r < 0 || !find_by_text(work->applied.items, work->applied.count, path))
		return r < 0 ? r : 0;
	return view_stat(work->files->view, path, &seen) ?: seen->id || view_base(work->files->view, path);
}
