/* The steps that hand a path back to the host. A name can only follow the host in a folder that shows the
 * host's entries, so the folders above are reopened first, without changing what else they show. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"

static int look_at_host(const char *path, struct record *ret)
{
	int r = record_from_host(path, ret);

	return r < 0 ? fail_errno(r, "cannot look at '%s'", path) : 0;
}

/* Keeps out of the reopened folder @id what the session had deleted or replaced there. */
static int cover_host_entries(struct edit *edit, const char *path, int64_t id)
{
	auto_close int fd = open_without_links(path, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	struct image *image = &edit->view->image;

	int r = fd < 0 ? fd : list_folder(fd, ".", &names);
	if (r < 0)
		return fail_errno(r, "cannot list '%s'", path);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child = path_join(path, names.items[i]);
		struct binding binding = image_binding(image, id, names.items[i]);
		const struct record *own = image_record(image, binding);

		binding.covers = view_base(edit->view, child) || (own && record_is_anchor(own));
		if (!own)
			binding = binding_without_node(binding.covers);
		r = edit_set_entry(edit, id, names.items[i], binding);
	}
	return r;
}

/* Makes the session's @path the host's folder of that path, with the session's changes in it. */
static int reopen(struct edit *edit, const char *path, int64_t *ret_id)
{
	auto_with(record_free) struct record host = { 0 };
	auto_free char *folder = path_parent(path);
	struct place place = { &no_record };
	int64_t parent = 0;

	int r = view_resolve(edit->view, path, &place);
	if (r < 0 || record_is_open_folder(place.record))
		return r < 0 ? r : edit_anchor(edit, path, ret_id);
	r = reopen(edit, folder, &parent);
	if (r == 0)
		r = view_resolve(edit->view, path, &place);
	if (r == 0)
		r = look_at_host(path, &host);
	if (r < 0)
		return r;

	struct record opened = host;
	bool was_folder = S_ISDIR(place.record->mode) && place.node;
	bool own_mode = was_folder && place.record->mode != host.mode;
	if (own_mode) {
		opened.mode = place.record->mode;
		opened.flags |= RECORD_OWN_MODE;
	}
	opened.id = was_folder ? place.node->id : 0;
	r = edit_place(edit, parent, path, &opened, true);
	*ret_id = opened.id;
	if (r == 0)
		r = edit_store_base(edit, path, own_mode ? &host : &no_record);
	return r < 0 ? r : cover_host_entries(edit, path, opened.id);
}

/* Lets the folder follow the host, so that it lasts only while that has it or something lies below. */
static int make_anchor(struct edit *edit, const char *path, const struct image_node *node)
{
	if (!node->record || (record_is_anchor(node->record) && streq(node->record->origin, path)))
		return 0;

	struct record anchor = *node->record;
	anchor.flags = RECORD_ON_HOST;
	anchor.origin = (char *)path;
	return edit_set_node(edit, &anchor);
}

/* Deleting one name of a hard-linked host file leaves a node that only holds the lower link count. This drops
 * it. */
static int forget_link_count(struct edit *edit, const struct record *host)
{
	const struct image_node *node = image_find_linked(&edit->view->image, &host->host);

	return node && !node->references ? edit_set_node(edit, &(struct record){ node->id }) : 0;
}

static int unbind(struct edit *edit, const char *path, const struct record *host)
{
	auto_free char *folder = path_parent(path);
	struct place above = { &no_record };
	int64_t parent = 0;

	int r = view_resolve(edit->view, folder, &above);
	if (r == 0 && host->mode && !record_is_open_folder(above.record))
		r = reopen(edit, folder, &parent);
	else if (r == 0 && above.node)
		parent = above.node->id;
	if (r == 0 && parent)
		r = edit_bind(edit, parent, path_name(path), NO_BINDING);
	return r < 0 ? r : forget_link_count(edit, host);
}

int edit_follow_host(struct edit *edit, const char *path)
{
	auto_with(record_free) struct record host = { 0 };
	struct place place = { &no_record };
	int64_t id = 0;

	int r = edit_flat_step(edit);
	if (r == 0)
		r = look_at_host(path, &host);
	if (r == 0 && host.mode)
		r = edit_detach_moved(edit, path, false, true);
	if (r == 0)
		r = S_ISDIR(host.mode) ? reopen(edit, path, &id) : view_resolve(edit->view, path, &place);
	if (r < 0)
		return r;

	if (S_ISDIR(host.mode))
		r = make_anchor(edit, path, image_get(&edit->view->image, id));
	else if (place.node && S_ISDIR(place.record->mode) && view_holds_something(edit->view, place.node))
		r = make_anchor(edit, path, place.node);
	else
		r = unbind(edit, path, &host);
	return r < 0 ? r : edit_store_base(edit, path, &no_record);
}

static int empty_folder(struct edit *edit, struct image_node *top)
{
	struct image *image = &edit->view->image;
	auto_free struct image_node **folders = NULL;
	size_t count = 0;
	int r = 0;

	*array_push(folders, count) = top;
	for (size_t i = 0; r == 0 && i < count; i++) {
		for (const struct image_entry *entry = folders[i]->entries; r == 0 && entry;
		     entry = entry->hh.next) {
			const struct record *child = image_record(image, entry->binding);

			if (child && S_ISDIR(child->mode))
				*array_push(folders, count) = image_find(image, child->id);
			r = edit_bind(edit, folders[i]->id, entry->name, NO_BINDING);
		}
	}
	return r;
}

static int drop_bases_below(struct edit *edit, const char *path)
{
	struct image *image = &edit->view->image;
	int r = 0;

	for (const struct image_entry *entry = image_get(image, NODE_BASES)->entries; r == 0 && entry;
	     entry = entry->hh.next) {
		const struct record *base = image_record(image, entry->binding);
		const char *rest = base ? path_below(entry->name, path) : NULL;

		if (rest && *rest && (r = forget_link_count(edit, base)) == 0)
			r = edit_store_base(edit, entry->name, &no_record);
	}
	return r;
}

int edit_follow_host_below(struct edit *edit, const char *path)
{
	struct place place;
	int r = edit_step_at(edit, path, &place);

	if (r == 0 && place.node && S_ISDIR(place.record->mode))
		r = empty_folder(edit, place.node);
	if (r == 0)
		r = edit_detach_moved(edit, path, true, true);
	if (r == 0)
		r = drop_bases_below(edit, path);
	return r < 0 ? r : edit_follow_host(edit, path);
}
