/* Taking back one journal entry, as undo does, around what the session has done since. */
#include "lib/base/clock.h"
#include "lib/edit/internal.h"

static bool same_version(const struct record *a, const struct record *b)
{
	if (!a || !b)
		return a == b;
	if (a->mode != b->mode || a->flags != b->flags || !content_equal(&a->xattrs, &b->xattrs) ||
	    (a->origin && b->origin && !streq(a->origin, b->origin)))
		return false;
	return S_ISDIR(a->mode) || (a->size == b->size && a->mtime == b->mtime && a->nlink == b->nlink &&
				    content_equal(&a->content, &b->content));
}

static int restore_node(struct edit *edit, const struct image_node *then)
{
	const struct record *now = image_get(&edit->view->image, then->id)->record;
	struct record record = then->record ? *then->record : (struct record){ then->id };

	if (same_version(now, then->record))
		return 0;
	/* Caches that go by times, git's index among them, must notice that the file is not what it was. */
	if (now)
		record.ctime = clock_ns(CLOCK_REALTIME);
	return edit_set_node(edit, &record);
}

static bool is_pruned(const struct image *past, int64_t id)
{
	const struct image_node *node = id > 0 ? image_find(past, id) : NULL;

	return node && node->record && node->record->flags & RECORD_PRUNED;
}

/* Whether the node is as it was at the start of @later. */
static bool node_is_as_left(struct edit *edit, const struct image *later, int64_t id)
{
	const struct image_node *then = id > 0 ? image_find(later, id) : NULL;

	return !then || !then->in_history ||
	       same_version(then->record, image_get(&edit->view->image, id)->record);
}

static bool entry_is_as_left(struct edit *edit, const struct image *later, int64_t parent, const char *name)
{
	const struct image_node *folder = image_find(later, parent);
	struct binding now = image_binding(&edit->view->image, parent, name);
	const struct image_entry *then = NULL;

	if (folder)
		HASH_FIND_STR(folder->entries, name, then);
	return (!then || then->binding.node == now.node) && node_is_as_left(edit, later, now.node);
}

/* A folder that the step made stays if the session has put something into it since. */
static bool is_in_use(struct edit *edit, const struct image *before, int64_t id)
{
	const struct image_node *then = id > 0 ? image_find(before, id) : NULL;
	const struct image_node *now = then ? image_find(&edit->view->image, id) : NULL;

	return now && then->in_history && !then->record && view_holds_something(edit->view, now);
}

static int take_back_entries(struct edit *edit, const struct image *before, const struct image *later,
			     const struct image_node *folder)
{
	int r = 0;

	for (const struct image_entry *entry = folder->entries; r == 0 && entry; entry = entry->hh.next) {
		struct binding now = image_binding(&edit->view->image, folder->id, entry->name);

		if (entry_is_as_left(edit, later, folder->id, entry->name) &&
		    !is_pruned(before, entry->binding.node) &&
		    !(is_in_use(edit, before, now.node) && image_find(later, now.node)))
			r = edit_set_entry(edit, folder->id, entry->name, entry->binding);
	}
	return r;
}

int edit_take_back(struct edit *edit, int64_t seq)
{
	auto_with(image_free) struct image before = { 0 };
	auto_with(image_free) struct image later = { 0 };

	int r = edit_step(edit);
	if (r == 0)
		r = image_load_history(edit->store, seq, seq + 1, &before);
	if (r == 0)
		r = image_load_history(edit->store, seq + 1, INT64_MAX, &later);
	for (const struct image_node *node = before.nodes; r == 0 && node; node = node->next)
		r = take_back_entries(edit, &before, &later, node);

	/* A node comes back if an entry leads to it again, and goes only if none does. */
	for (const struct image_node *node = before.nodes; r == 0 && node; node = node->next) {
		bool wanted =
			image_get(&edit->view->image, node->id)->references || node->id < NODE_FIRST_FREE;
		bool fits = node->record ? wanted || node->record->flags & RECORD_LINKED
					 : !wanted || node->id < NODE_FIRST_FREE;

		if (node->in_history && fits && node_is_as_left(edit, &later, node->id) &&
		    !is_pruned(&before, node->id))
			r = restore_node(edit, node);
	}
	/* The edit stays flat, since what comes back was flat when its step was taken. Flattening again would
	 * adopt the files that the undo has staged on the host, where those are hard links. */
	return r;
}
