/* Prepares an edit. A folder that the session has moved still shows the host's entries of its old path.
 * Flattening gives each of those a node of its own, so that the other steps can change one path without
 * affecting another. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/edit/internal.h"
#include "lib/store/deferred_copy.h"

static int store_held_path(struct edit *edit, const struct difference *item)
{
	struct view *view = edit->view;
	struct record record = *item->after;
	int64_t parent = 0;
	int r = 0;

	if (item->before->mode && !view_base(view, item->path))
		r = edit_store_base(edit, item->path, item->before);
	if (r < 0 || !record.mode || (record.id && !(record.flags & RECORD_LINKED)))
		return r;

	auto_free char *folder = path_parent(item->path);
	r = edit_anchor(edit, folder, &parent);
	if (r < 0 || image_binding(&view->image, parent, path_name(item->path)).node > 0)
		return r;
	if (!record.id)
		r = edit_add_node(edit, &record);
	return r < 0 ? r
		     : edit_bind(edit, parent, path_name(item->path), (struct binding){ record.id, true });
}

static int detach_from_origin(struct edit *edit, const char *path)
{
	struct place place;

	int r = view_resolve(edit->view, path, &place);
	if (r < 0 || !place.node || !place.record->origin || streq(place.record->origin, path))
		return r;

	struct record record = *place.record;
	if (!S_ISDIR(record.mode)) {
		*array_push(edit->moved, edit->moved_count) = (struct moved_file){ record.origin, record.id };
		return 0;
	}
	if (!(record.flags & RECORD_ON_HOST))
		return 0;
	record.flags = (record.flags & ~RECORD_ON_HOST) | RECORD_OWN_MODE;
	/* The host's folder may come to be seen beside this one, so they cannot share an inode number. */
	record.host = (struct host_id){ 0 };
	return edit_set_node(edit, &record);
}

static bool has_moved(const struct difference *item)
{
	return item->after->mode && item->after->origin && !streq(item->after->origin, item->path);
}

static int flatten(struct edit *edit)
{
	auto_differences struct differences held = { 0 };
	int r = view_held_paths(edit->view, &held);

	edit->moved_count = 0;
	for (size_t i = 0; r == 0 && i < held.count; i++)
		if (has_moved(&held.items[i]) || !held.items[i].after->mode || !held.items[i].before->id)
			r = store_held_path(edit, &held.items[i]);
	for (size_t i = 0; r == 0 && i < held.count; i++)
		if (has_moved(&held.items[i]))
			r = detach_from_origin(edit, held.items[i].path);
	if (r == 0)
		sort_in_order(edit->moved, edit->moved_count, order_by_path);
	return r;
}

int edit_flat_step(struct edit *edit)
{
	const int64_t seq = edit->seq;
	int r = edit_step(edit);

	if (r < 0 || edit->flat)
		return r;
	edit->seq = edit->quiet_seq;
	r = flatten(edit);
	edit->seq = seq;
	edit->flat = r == 0;
	return r;
}

int edit_step_at(struct edit *edit, const char *path, struct place *ret)
{
	*ret = (struct place){ &no_record };
	return edit_flat_step(edit) ?: view_resolve(edit->view, path, ret);
}

static int detach_file(struct edit *edit, int64_t id, bool disown)
{
	const struct record *stored = image_get(&edit->view->image, id)->record;

	if (!stored || !(stored->flags & RECORD_ON_HOST || (disown && stored->host.ino)))
		return 0;

	struct record record = *stored;
	int r = edit_keep_bytes(edit, &record);
	/* Bytes that are lost or forbidden already show as a conflict. */
	if (r == -ESTALE || r == -EACCES) {
		error_clear();
		return 0;
	}
	if (disown) {
		record.host = (struct host_id){ 0 };
		record.flags &= ~RECORD_LINKED;
	}
	return r < 0 ? r : edit_set_node(edit, &record);
}

int edit_detach_moved(struct edit *edit, const char *path, bool below, bool disown)
{
	size_t first =
		search_place(&path, edit->moved, edit->moved_count, sizeof(*edit->moved), order_by_path);
	int r = 0;

	for (size_t i = first; r == 0 && i < edit->moved_count; i++) {
		const char *rest = path_below(edit->moved[i].origin, path);

		if (!rest || (*rest && !below))
			break;
		r = detach_file(edit, edit->moved[i].id, disown);
	}
	return r;
}

int edit_detach(struct edit *edit, const char *path)
{
	const int64_t seq = edit->seq;
	int r = edit_flat_step(edit);

	deferred_copies_finish(edit->store);
	edit->seq = edit->quiet_seq;
	if (r == 0)
		r = edit_detach_moved(edit, path, true, false);
	edit->seq = seq;
	return r;
}
