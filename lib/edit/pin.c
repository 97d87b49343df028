/* Pinning makes the jail see a chosen version of a path, or nothing, without that being a change of the
 * session's. It keeps the files of another branch out of the session while the user has that checked out. */
#include "lib/base/clock.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"

static int pin_folder(struct edit *edit, const char *path, int64_t *ret_id);

/* A pinned version is its own base. It has no identity on the host, which tells it from other bases. */
static int pin(struct edit *edit, const char *path, struct record *record)
{
	auto_free char *folder = path_parent(path);
	struct record base = *record;
	int64_t parent = 0;
	int r = pin_folder(edit, folder, &parent);

	base.flags = 0;
	if (r == 0)
		r = edit_store_base(edit, path, &base);
	if (r == 0 && record->mode)
		return edit_place(edit, parent, path, record, true);
	return r < 0 ? r : edit_bind(edit, parent, path_name(path), binding_without_node(true));
}

static int pin_folder(struct edit *edit, const char *path, int64_t *ret_id)
{
	const int64_t now = clock_ns(CLOCK_REALTIME);
	struct record folder = { .mode = S_IFDIR | 0755,
				 .flags = RECORD_ON_HOST | RECORD_OWN_MODE,
				 .atime = now,
				 .mtime = now,
				 .origin = (char *)path };
	struct place place = { &no_record };
	int r = view_resolve(edit->view, path, &place);

	if (r < 0 || S_ISDIR(place.record->mode))
		return r < 0 ? r : edit_anchor(edit, path, ret_id);
	r = pin(edit, path, &folder);
	*ret_id = folder.id;
	return r;
}

int edit_pin_folder(struct edit *edit, const char *path)
{
	struct place place;
	int r = edit_step_at(edit, path, &place);
	struct record folder = *place.record;

	if (r < 0 || !record_is_anchor(&folder) || !streq(folder.origin, path))
		return r;

	struct record base = { .mode = folder.mode, .atime = folder.atime, .mtime = folder.mtime };
	folder.flags |= RECORD_OWN_MODE;
	return edit_anchor(edit, path, &folder.id) ?: edit_set_node(edit, &folder) ?: edit_store_base(edit, path, &base);
}

int edit_store_stand_in(struct edit *edit, const struct record *record, const char *origin,
			struct record *ret)
{
	*ret = *record;

	int r = edit_step(edit) ?: edit_keep_bytes(edit, ret);
	ret->id = 0;
	ret->flags = 0;
	ret->host = (struct host_id){ 0 };
	ret->origin = record->mode ? (char *)origin : NULL;
	return r;
}

int edit_pin(struct edit *edit, const char *path, const struct record *record)
{
	struct record pinned = { 0 };

	return edit_flat_step(edit) ?: edit_store_stand_in(edit, record, path, &pinned) ?: pin(edit, path, &pinned);
}

/* Adds the names that are hidden though the session never deleted them, which would have left a base. */
static int find_hidden(struct view *view, const char *root, struct strings *out)
{
	auto_strings struct strings folders = { 0 };
	int r = 0;

	strings_add(&folders, root);
	for (size_t i = 0; r == 0 && i < folders.count && i <= view->image.node_count; i++) {
		struct place place = { &no_record };

		r = view_resolve(view, folders.items[i], &place);
		for (const struct image_entry *entry = place.node ? place.node->entries : NULL; entry;
		     entry = entry->hh.next) {
			auto_free char *path = path_join(folders.items[i], entry->name);
			const struct record *child = image_record(&view->image, entry->binding);

			if (!name_is_valid(entry->name) || streq(entry->name, ".git"))
				continue;
			if (child && S_ISDIR(child->mode))
				strings_push(&folders, take(path));
			else if (entry->binding.node == BINDING_DELETED && !view_base(view, path) &&
				 record_is_open_folder(place.record) &&
				 streq(place.record->origin, folders.items[i]))
				strings_push(out, take(path));
		}
	}
	return r;
}

int view_pinned(struct view *view, const char *root, struct strings *out)
{
	auto_differences struct differences held = { 0 };
	int r = view_differences(view, DIFFERENCES_WITH_UNCHANGED, &held);

	for (size_t i = held.count; i-- > 0;) {
		const struct difference *item = &held.items[i];

		if (item->unchanged && item->before->mode && !item->before->host.ino &&
		    path_below(item->path, root) &&
		    project_area(view->store->session->project, item->path) != AREA_GIT)
			strings_add(out, item->path);
	}
	return r < 0 ? r : find_hidden(view, root, out);
}

/* Returns 1, 0 or -errno. A pinned folder stays for as long as the session has something in it. */
static int may_unpin(struct edit *edit, const char *path, enum unpin which)
{
	struct place place = { &no_record };
	int r = view_resolve(edit->view, path, &place);

	if (r < 0 || (place.node && S_ISDIR(place.record->mode) && access(path, F_OK) < 0 &&
		      view_holds_something(edit->view, place.node)))
		return r;
	r = which == UNPIN_IDLE && !S_ISDIR(place.record->mode)
		    ? view_host_moved(edit->view, path, place.record)
		    : 0;
	return r < 0 ? r : !r;
}

int edit_unpin(struct edit *edit, const char *root, enum unpin which)
{
	auto_strings struct strings paths = { 0 };
	int r = edit_flat_step(edit) ?: view_pinned(edit->view, root, &paths);

	for (size_t i = 0; r == 0 && i < paths.count; i++)
		if ((r = may_unpin(edit, paths.items[i], which)) > 0)
			r = edit_follow_host(edit, paths.items[i]);
	return r;
}
