/* What differs between two points that lie near each other, as the ends of a turn do. Comparing two whole
 * views costs all that the session holds, so only the paths that the journal names in between are looked at.
 * That will not do where one entry changes other paths too: a folder's rename, or a write to a file with two
 * names.
 */
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/store/forget.h"
#include "lib/store/image.h"

#define NEEDS_WHOLE_VIEWS 1

struct named_paths {
	struct strings all;
	struct strings renamed;
};

static void named_paths_free(struct named_paths *paths)
{
	strings_free(&paths->all);
	strings_free(&paths->renamed);
}

static int note_paths(const struct journal_entry *entry, void *context)
{
	struct named_paths *paths = context;
	const char *const names[] = { entry->path, entry->from };

	if (entry->detail && after_prefix(entry->detail, FORGOTTEN_SINCE))
		return NEEDS_WHOLE_VIEWS;
	for (size_t i = 0; i < countof(names) && names[i]; i++) {
		strings_add(&paths->all, names[i]);
		if (entry->op == OP_RENAME)
			strings_add(&paths->renamed, names[i]);
	}
	return 0;
}

/* Like view_resolve(), but finds nothing where that would only ask the host, which is slow. */
static int resolve_if_held(struct view *view, const char *path, struct place *ret)
{
	auto_free char *parent = path_parent(path);
	struct place folder;

	int r = view_resolve(view, parent, &folder);
	if (r != 0)
		return r;

	if (record_has_moved(folder.record, parent) || view->image.linked ||
	    fixed_node_at(store_session(view->store)->project, path) ||
	    (folder.node &&
	     image_binding(&view->image, folder.node->id, path_name(path)).node != BINDING_NONE) ||
	    view_base(view, path))
		return view_resolve(view, path, ret);
	*ret = (struct place){ &no_record };
	return 0;
}

static int check_renamed(struct view *view, const struct strings *paths)
{
	strings_foreach(path, paths) {
		const struct record *base = view_base(view, *path);
		struct place place;

		int r = resolve_if_held(view, *path, &place);
		if (r != 0 || S_ISDIR(place.record->mode) || (base && S_ISDIR(base->mode)))
			return r ?: NEEDS_WHOLE_VIEWS;
	}
	return 0;
}

/* Gives both sides of @path as view_held_paths() would, or NULLs if the session does not hold it. */
static int find_held(struct view *view, const char *path, struct difference *ret)
{
	const struct record *base = view_base(view, path);
	struct place place;

	int r = resolve_if_held(view, path, &place);
	if (r != 0)
		return r;
	if (place.record->flags & RECORD_LINKED || (S_ISREG(place.record->mode) && place.record->nlink > 1))
		return NEEDS_WHOLE_VIEWS;
	if (base || (!place_is_the_hosts(&place, path) && !(place.record->flags & RECORD_REFRESHED)))
		*ret = (struct difference){ path, base ?: &no_record, place.record };
	return 0;
}

static int compare_path(struct view *from, struct view *to, const char *path, struct differences *out)
{
	struct difference early = { 0 };
	struct difference late = { 0 };
	int r = find_held(from, path, &early) ?: find_held(to, path, &late);

	if (r == 0 && (early.path || late.path))
		*array_push(out->items, out->count) =
			(struct difference){ image_keep_text(&to->image, path), early.after ?: late.before,
					     late.after ?: early.before };
	return r;
}

int view_between_near(struct view *from, struct view *to, struct differences *ret)
{
	const struct journal_query query = { from->point, to->point, OPS_THAT_CHANGE_FILES };
	auto_with(named_paths_free) struct named_paths paths = { 0 };

	int r = journal_each(to->store, &query, note_paths, &paths) ?: check_renamed(from, &paths.renamed)
								     ?: check_renamed(to, &paths.renamed);
	sort_in_order(paths.all.items, paths.all.count, order_by_path);
	*ret = (struct differences){ 0 };
	for (size_t i = 0; r == 0 && i < paths.all.count; i++)
		if (!i || !streq(paths.all.items[i], paths.all.items[i - 1]))
			r = compare_path(from, to, paths.all.items[i], ret);
	if (r == 0)
		return differences_mark_unchanged(to->store, ret, 0);
	differences_free(ret);
	return r < 0 ? r : view_between(from, to, ret);
}
