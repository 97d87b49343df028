/* Lays git's corrections (see tools/git/corrections.h) over the store's differences, before those become
 * changes. An apply or a sync then writes them into the session, whose git is about to move on. */
#include "tools/changes/corrected.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/git/version.h"

static const struct record new_folder = { .mode = S_IFDIR | 0755, .flags = RECORD_OWN_MODE };

static struct difference *find(const struct differences *list, size_t count, const char *path)
{
	return find_by_path(list->items, count, path);
}

/* A file that only git has needs the folders above it, if neither side has them. */
static void add_folders(struct changes *changes, size_t sorted, const char *path)
{
	struct differences *list = &changes->differences;
	auto_free char *folder = path_parent(path);
	struct stat st;

	if (find(list, sorted, folder) || stat_without_links(folder, &st) == 0)
		return;
	add_folders(changes, sorted, folder);
	*array_push(list->items, list->count) = (struct difference){ folder, &no_record, &new_folder };
	strings_push(&changes->texts, take(folder));
}

static int lay_over(struct changes *changes, struct view *view, const struct corrections *corrections)
{
	struct differences *list = &changes->differences;
	const size_t sorted = list->count;
	int r = 0;

	for (size_t i = 0; r == 0 && i < corrections->count; i++) {
		const struct correction *correction = &corrections->items[i];
		struct difference *item = find(list, sorted, correction->path);

		if (!item) {
			item = array_push(list->items, list->count);
			*item = (struct difference){ correction->path,
						     view_base(view, correction->path) ?: &no_record };
			r = view_stat(view, correction->path, &item->after);
		}
		item->unchanged = correction->is_void;
		item->before = correction->has_before ? &correction->before : item->before;
		item->after = correction->has_after ? &correction->after : item->after;
		if (correction->has_after && correction->after.mode && !correction->is_void)
			add_folders(changes, sorted, correction->path);
	}
	sort_by_path(list->items, list->count);
	return r;
}

/* Whether the folder @item was made or removed only for files that turn out to be no such change. */
static bool is_void_folder(const struct differences *list, const struct difference *item)
{
	const bool was_made = !item->before->mode && S_ISDIR(item->after->mode);
	const bool was_removed = S_ISDIR(item->before->mode) && !item->after->mode;
	const struct difference *below = item + 1;

	for (; (was_made || was_removed) && below < list->items + list->count &&
	       path_below(below->path, item->path);
	     below++) {
		if (was_made && !below->unchanged && below->after->mode)
			return false;
		if (was_removed &&
		    (below->unchanged ? access(below->path, F_OK) == 0 : below->after->mode != 0))
			return true;
	}
	return was_made && below > item + 1;
}

/* A session that has left git alone is spared a second look at all that it holds. */
static bool has_used_git(const struct changes *changes)
{
	const struct project *project = &changes->workspace->project;

	for (size_t i = 0; i < changes->differences.count; i++)
		if (strstr(changes->differences.items[i].path, "/.git/"))
			return true;
	return project->git_dir && view_git_is_frozen(changes->view, project->git_dir);
}

int changes_correct(struct changes *changes)
{
	struct differences *list = &changes->differences;
	const struct corrections *corrections = NULL;
	size_t kept = 0;
	int r = has_used_git(changes) ? git_summary_corrections(changes->git_summary, &corrections) : 0;

	if (r < 0 || !corrections || !corrections->count)
		return r;
	r = lay_over(changes, changes->view, corrections);
	for (size_t i = list->count; r == 0 && i-- > 0;)
		if (is_void_folder(list, &list->items[i])) {
			list->items[i].unchanged = true;
			strings_add(&changes->void_folders, list->items[i].path);
		}
	for (size_t i = 0; i < list->count; i++)
		if (!list->items[i].unchanged &&
		    !(kept && streq(list->items[kept - 1].path, list->items[i].path)))
			list->items[kept++] = list->items[i];
	list->count = kept;
	return r;
}

/* What the jail has written since the set was made stays, and only gets the right base. */
static int store_correction(const struct changes *changes, struct edit *edit,
			    const struct correction *correction)
{
	const char *path = correction->path;
	const struct record *then = NULL;
	const struct record *now = NULL;
	struct record kept = { 0 };
	struct view *view = NULL;
	int r = edit_view(edit, &view) ?: view_stat(view, path, &now) ?: view_stat(changes->view, path, &then);

	if (r != 0)
		return r;
	/* Since an earlier point, another verb may have settled the path. */
	if (changes->workspace->past &&
	    (base_node(changes->view, path) != base_node(view, path) || (!now->id && !view_base(view, path))))
		return 0;

	bool is_untouched = record_is_same_version(then, now) || (!then->id && !now->id);
	if (correction->is_void)
		return is_untouched ? edit_follow_host(edit, path)
		       : then->mode ? edit_set_base(edit, path, then)
				    : 0;
	if (correction->has_after && is_untouched)
		r = edit_store_stand_in(edit, &correction->after, correction->origin ?: path, &kept)
			    ?: edit_put(edit, path, &kept);
	if (r == 0 && correction->has_before)
		r = edit_store_stand_in(edit, &correction->before, path, &kept)
			    ?: edit_set_base(edit, path, &kept);
	return r;
}

int changes_store_corrections(const struct changes *changes, struct edit *edit, const char *root)
{
	const struct corrections *corrections = NULL;
	int r = git_summary_corrections(changes->git_summary, &corrections);

	for (size_t i = 0; r == 0 && i < corrections->count; i++)
		if (streq(corrections->items[i].root, root))
			r = store_correction(changes, edit, &corrections->items[i]);
	for (size_t i = 0; r == 0 && i < changes->void_folders.count; i++)
		if (path_below(changes->void_folders.items[i], root))
			r = edit_follow_host(edit, changes->void_folders.items[i]);
	return r;
}
