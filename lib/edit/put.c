/* The steps that change what the jail sees at a path, or what that is compared with. */
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"
#include "lib/store/hostfile.h"

static int keep_as_base(struct edit *edit, const char *path, const struct record *record)
{
	struct record base = *record;
	const struct record *old = view_base(edit->view, path);
	/* A file that the session has written, or a frozen one, has a base to merge with whatever its size.
	 */
	const bool needed = base.flags & RECORD_FROZEN || (old && !(old->flags & RECORD_ON_HOST));
	int r = needed || !S_ISREG(base.mode) || base_is_worth_copying(edit->view->paths, path, &base)
			? edit_keep_bytes(edit, &base)
			: 0;

	if (r == -ESTALE || r == -EACCES)
		error_clear();
	else if (r < 0)
		return r;
	return edit_store_base(edit, path, &base);
}

/* Gives the entry for @path as it must be once the session has taken the name over from the host. */
static int take_name(struct edit *edit, const char *path, const struct place *place, int64_t *ret_parent,
		     struct binding *ret)
{
	auto_free char *folder = path_parent(path);
	auto_with(record_free) struct record host = { 0 };

	int r = edit_anchor(edit, folder, ret_parent);
	if (r < 0)
		return r;
	*ret = image_binding(&edit->view->image, *ret_parent, path_name(path));
	if (place->record->mode && (ret->node <= 0 || !place->node || record_is_anchor(place->record)) &&
	    !view_base(edit->view, path)) {
		r = host_describe(edit->view->paths, path, &host);
		if (r == 0)
			r = keep_as_base(edit, path, &host);
	}
	ret->covers = ret->covers || view_base(edit->view, path);
	return r;
}

static int remove_place(struct edit *edit, const char *path, const struct place *place)
{
	auto_strings struct strings names = { 0 };
	struct binding binding = NO_BINDING;
	struct place child = { &no_record };
	int64_t parent = 0;

	if (!place->record->mode)
		return 0;
	if (place->node && place->node->id < NODE_FIRST_FREE)
		return fail(-EBUSY, "'%s' is the project or the home itself, and cannot be replaced", path);

	int r = S_ISDIR(place->record->mode) ? view_names(place, &names) : 0;
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child_path = path_join(path, names.items[i]);

		r = view_child(edit->view, place, child_path, &child);
		if (r == 0)
			r = remove_place(edit, child_path, &child);
	}
	if (r == 0)
		r = take_name(edit, path, place, &parent, &binding);
	return r < 0 ? r : edit_bind(edit, parent, path_name(path), binding_without_node(binding.covers));
}

int edit_remove(struct edit *edit, const char *path)
{
	struct place place;
	int r = edit_step_at(edit, path, &place);

	return r < 0 ? r : remove_place(edit, path, &place);
}

static int set_folder_attributes(struct edit *edit, const char *path, const struct record *folder,
				 const struct record *source)
{
	struct record record = *folder;

	if (record.mode == source->mode && content_equal(&record.xattrs, &source->xattrs))
		return 0;

	int r = record_is_anchor(folder) ? edit_store_base(edit, path, folder) : 0;
	if (r == 0)
		r = edit_anchor(edit, path, &record.id);
	record.mode = source->mode;
	record.xattrs = source->xattrs;
	record.flags |= RECORD_OWN_MODE;
	return r < 0 ? r : edit_set_node(edit, &record);
}

/* What @source becomes as a file of its own at @path, where @old is now. */
static int adapt(struct edit *edit, const char *path, const struct record *source, const struct place *old,
		 struct record *ret)
{
	struct record record = *source;
	bool in_place = record.origin && streq(record.origin, path);

	if (record.flags & RECORD_PRUNED)
		return fail(-ENODATA, "that version of '%s' was dropped to save space", path);

	int r = edit_keep_bytes(edit, &record);
	if (r < 0)
		return r;
	record.flags &= RECORD_SCRUB_FLAGS | RECORD_SUBSTITUTED;
	record.flags |= S_ISDIR(record.mode) ? RECORD_OWN_MODE : 0;
	record.nlink = 1;
	record.id = 0;
	record.ctime = clock_ns(CLOCK_REALTIME);
	if (!in_place || S_ISDIR(record.mode))
		record.host = (struct host_id){ 0 };
	/* A file keeps its node and its inode number, so that programs which hold it open see the change. */
	if (S_ISREG(record.mode) && S_ISREG(old->record->mode) && old->record->nlink == 1) {
		record.id = old->record->id;
		record.host = old->record->host;
		/* New bytes alone, as from a merge, leave the attributes as they are. */
		if (!source->id && !source->origin)
			record.xattrs = old->record->xattrs;
		if (!record.origin) {
			record.origin = old->record->origin;
			record.flags |= old->record->flags & (RECORD_SCRUB_FLAGS | RECORD_SUBSTITUTED);
		}
	}
	*ret = record;
	return 0;
}

static int put(struct edit *edit, const char *path, const struct record *source)
{
	struct binding binding = NO_BINDING;
	struct record record = { 0 };
	struct place old = { &no_record };
	int64_t parent = 0;

	int r = view_resolve(edit->view, path, &old);
	if (r < 0 || !source->mode)
		return r < 0 ? r : remove_place(edit, path, &old);
	if (S_ISDIR(old.record->mode) && S_ISDIR(source->mode))
		return set_folder_attributes(edit, path, old.record, source);

	r = adapt(edit, path, source, &old, &record);
	if (r == 0 && S_ISDIR(old.record->mode))
		r = remove_place(edit, path, &old);
	if (r == 0)
		r = take_name(edit, path, &old, &parent, &binding);
	return r < 0 ? r : edit_place(edit, parent, path, &record, binding.covers);
}

int edit_put(struct edit *edit, const char *path, const struct record *record)
{
	int r = edit_flat_step(edit);

	return r < 0 ? r : put(edit, path, record);
}

int edit_anchor(struct edit *edit, const char *path, int64_t *ret_id)
{
	const struct record new_folder = record_new(S_IFDIR | 0755, NULL);
	auto_free char *folder = path_parent(path);
	struct place place = { &no_record };
	int64_t parent = 0;

	int r = view_resolve(edit->view, path, &place);
	if (r < 0)
		return r;
	if (!S_ISDIR(place.record->mode)) {
		r = put(edit, path, &new_folder);
		return r < 0 ? r : edit_anchor(edit, path, ret_id);
	}
	if (place.node) {
		*ret_id = place.node->id;
		return 0;
	}

	struct record anchor = *place.record;
	r = edit_anchor(edit, folder, &parent) ?: edit_place(edit, parent, path, &anchor, true);
	*ret_id = anchor.id;
	return r;
}

static int set_base(struct edit *edit, const char *path, const struct record *base)
{
	auto_free char *folder = path_parent(path);
	struct place above = { &no_record };
	int64_t parent = 0;

	int r = keep_as_base(edit, path, base);
	if (r == 0)
		r = view_resolve(edit->view, folder, &above);
	if (r < 0 || !S_ISDIR(above.record->mode) || fixed_node_at(edit->store->session->project, path))
		return r;
	r = edit_anchor(edit, folder, &parent);
	if (r < 0)
		return r;

	struct binding binding = image_binding(&edit->view->image, parent, path_name(path));
	const struct record *own = image_record(&edit->view->image, binding);
	if (own && record_is_anchor(own))
		return edit_store_base(edit, path, &no_record);
	binding.covers = base->mode;
	if (!own)
		binding = binding_without_node(binding.covers);
	return edit_set_entry(edit, parent, path_name(path), binding);
}

int edit_set_base(struct edit *edit, const char *path, const struct record *record)
{
	int r = edit_flat_step(edit);

	return r < 0 ? r : set_base(edit, path, record);
}

int edit_set_base_to_host(struct edit *edit, const char *path)
{
	auto_with(record_free) struct record host = { 0 };
	int r = edit_flat_step(edit);

	if (r == 0 && (r = host_describe(edit->view->paths, path, &host)) < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	return r < 0 ? r : set_base(edit, path, &host);
}

int edit_rebase(struct edit *edit, const char *path)
{
	struct place place = { &no_record };

	int r = edit_flat_step(edit);
	if (r == 0)
		r = view_resolve(edit->view, path, &place);
	if (r < 0 || (!view_base(edit->view, path) && (!place.node || record_is_anchor(place.record))))
		return r;
	return edit_set_base_to_host(edit, path);
}
