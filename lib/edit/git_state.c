#include "lib/edit/git_state.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"
#include "lib/store/content.h"
#include "lib/store/hostfile.h"

static const char *const unit[] = { "HEAD", "index", "packed-refs", "shallow", "refs", "logs", "reftable" };

bool git_unit_has(const char *name)
{
	for (size_t i = 0; i < countof(unit); i++)
		if (path_below(name, unit[i]))
			return !has_suffix(name, ".lock");
	return false;
}

static int keep_object(struct edit *edit, struct record *record)
{
	auto_close int fd = host_open(record->origin, record, true);

	/* A writable file could change under the session, or be taken for content of its own. */
	if (fd < 0 || record->mode & 0222 ||
	    content_add_link(edit->store, fd, record->size, &record->content) < 0)
		return edit_keep_bytes(edit, record);
	record->flags &= ~RECORD_ON_HOST;
	return 0;
}

static int pin_file(struct edit *edit, int64_t parent, const char *path, const struct record *host,
		    bool is_object)
{
	struct record record = *host;
	int r = is_object ? keep_object(edit, &record) : edit_keep_bytes(edit, &record);

	/* The host's git has just replaced or removed it. */
	if (r == -ESTALE && is_object) {
		error_clear();
		return 0;
	}
	record.flags |= RECORD_FROZEN;
	record.nlink = 1;
	if (r == 0)
		r = edit_store_base(edit, path, &record);
	return r < 0 ? r : edit_place(edit, parent, path, &record, true);
}

/* One that the session has given another name, as a local clone does, has a node but not its bytes. */
static int pin_linked_object(struct edit *edit, int64_t parent, const char *path, const struct record *stored)
{
	struct record record = *stored;
	int r = keep_object(edit, &record);

	if (r == -ESTALE) {
		error_clear();
		return 0;
	}
	record.flags |= RECORD_FROZEN;
	if (r == 0 && streq(record.origin, path))
		r = edit_store_base(edit, path, &record);
	if (r == 0)
		r = edit_set_node(edit, &record);
	return r < 0 ? r : edit_set_entry(edit, parent, path_name(path), (struct binding){ record.id, true });
}

/* The session's copy of the index stays if it still stages what the host's does. */
static int pin_refreshed(struct edit *edit, int64_t parent, const char *path, const struct record *copy)
{
	auto_with(record_free) struct record host = { 0 };
	struct record record = *copy;

	int r = record_from_host(path, &host);
	if (r < 0 || !S_ISREG(host.mode))
		return r < 0 ? r : edit_bind(edit, parent, path_name(path), NO_BINDING);
	if (!host_id_same_content(&host.host, &copy->host))
		return pin_file(edit, parent, path, &host, false);
	record.flags = RECORD_FROZEN;
	r = edit_store_base(edit, path, &record);
	return r < 0 ? r : edit_set_node(edit, &record);
}

/* Keeps the host's later entries out of a folder. */
static int close_folder(struct edit *edit, const char *path, const struct record *folder, int64_t id)
{
	struct record record = *folder;

	if (!record_is_open_folder(folder))
		return 0;
	record.id = id;
	record.flags = RECORD_OWN_MODE | RECORD_FROZEN;
	int r = view_base(edit->view, path) ? 0 : edit_store_base(edit, path, &record);
	return r < 0 ? r : edit_set_node(edit, &record);
}

static bool is_passing(const char *name, bool is_object)
{
	if (has_suffix(name, ".lock"))
		return true;
	return is_object && (after_prefix(name, "tmp_") || *name == '.' || streq(name, "info") ||
			     after_prefix(name, "multi-pack-index") || has_suffix(name, ".keep"));
}

static int pin(struct edit *edit, int64_t parent, const struct place *folder, const char *path,
	       bool is_object)
{
	auto_strings struct strings names = { 0 };
	struct place place;
	int64_t id;

	int r = view_child(edit->view, folder, path, &place);
	if (r < 0 || !place.record->mode)
		return r;
	if (is_object && place.node && S_ISREG(place.record->mode) && place.record->flags & RECORD_ON_HOST)
		return pin_linked_object(edit, parent, path, place.record);
	if (place.record->flags & RECORD_REFRESHED)
		return pin_refreshed(edit, parent, path, place.record);
	if (!S_ISDIR(place.record->mode))
		return place.node || !S_ISREG(place.record->mode)
			       ? 0
			       : pin_file(edit, parent, path, place.record, is_object);

	r = edit_anchor(edit, path, &id);
	if (r == 0)
		r = view_names(&place, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child = path_join(path, names.items[i]);

		if (!is_passing(names.items[i], is_object))
			r = pin(edit, id, &place, child, is_object);
	}
	return r < 0 || is_object ? r : close_folder(edit, path, place.record, id);
}

static int pin_unit(struct edit *edit, int64_t id, const struct place *folder, const char *git_dir)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < countof(unit); i++) {
		auto_free char *path = path_join(git_dir, unit[i]);

		r = pin(edit, id, folder, path, false);
		if (r == 0 && image_binding(&edit->view->image, id, unit[i]).node == BINDING_NONE)
			r = edit_set_entry(edit, id, unit[i], (struct binding){ BINDING_DELETED, true });
	}
	return r;
}

static int pin_objects(struct edit *edit, int64_t id, const struct place *folder, const char *git_dir)
{
	auto_strings struct strings names = { 0 };
	int r = view_names(folder, &names);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *path = path_join(git_dir, names.items[i]);

		if (streq(names.items[i], "objects") || after_prefix(names.items[i], "sharedindex."))
			r = pin(edit, id, folder, path, streq(names.items[i], "objects"));
	}
	return r;
}

/* The mark is on the base of HEAD, which the session may have had before. */
static int mark_frozen(struct edit *edit, const char *git_dir)
{
	auto_free char *head = path_join(git_dir, FREEZE_MARK);
	const struct record *base = view_base(edit->view, head);

	if (!base || base->flags & RECORD_FROZEN)
		return 0;

	struct record marked = *base;
	marked.flags |= RECORD_FROZEN;
	return edit_set_node(edit, &marked);
}

int edit_freeze_git(struct edit *edit, const char *git_dir)
{
	struct place folder;
	int64_t id;

	int r = edit_step(edit);
	if (r < 0 || view_git_is_frozen(edit->view, git_dir))
		return r;
	r = view_resolve(edit->view, git_dir, &folder);
	if (r < 0 || !record_is_open_folder(folder.record) || !streq(folder.record->origin, git_dir))
		return r;

	/* Refs first: whatever they reach by then is among the objects found afterwards. */
	r = edit_anchor(edit, git_dir, &id);
	if (r == 0)
		r = pin_unit(edit, id, &folder, git_dir);
	if (r == 0)
		r = pin_objects(edit, id, &folder, git_dir);
	return r < 0 ? r : mark_frozen(edit, git_dir);
}
