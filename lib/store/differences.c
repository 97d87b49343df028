/* Where a view differs from its bases. Three sources name such paths: what the session's tree holds, what a
 * moved folder left behind, and the bases. They are collected, sorted and then joined by path. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/store/image.h"
#include "lib/store/xattrs.h"

struct folder_to_compare {
	const char *path;
	struct place place;
};

struct differences_walk {
	struct view *view;
	/* A side that its source does not know is NULL. */
	struct differences found;
	struct folder_to_compare *folders;
	size_t folder_count;
};

void differences_free(struct differences *list)
{
	free(list->items);
	*list = (struct differences){ 0 };
}

static void walk_free(struct differences_walk *walk)
{
	differences_free(&walk->found);
	free(walk->folders);
}

static void add(struct differences *list, const char *path, const struct record *before,
		const struct record *after)
{
	*array_push(list->items, list->count) = (struct difference){ path, before, after };
}

/* An anchor follows the host, and shows its stored record only once the host's folder is gone. */
static bool follows_host(const struct place *place)
{
	return !place->node || (record_is_anchor(place->record) && place->record != place->node->record);
}

bool place_is_the_hosts(const struct place *place, const char *path)
{
	return follows_host(place) && !record_has_moved(place->record, path);
}

static void visit(struct differences_walk *walk, const char *temporary_path, const struct place *place)
{
	struct view *view = walk->view;
	const struct record *record = place->record;
	const char *path = image_keep_text(&view->image, temporary_path);

	if (!place_is_the_hosts(place, path))
		add(&walk->found, path, NULL, record);
	if (follows_host(place) && record_has_moved(record, path))
		add(&walk->found, record->origin, record, NULL);
	if (!S_ISDIR(record->mode) || (place->node && place->node->walked_at == view->walks))
		return;
	if (place->node)
		place->node->walked_at = view->walks;
	*array_push(walk->folders, walk->folder_count) = (struct folder_to_compare){ path, *place };
}

/* The host's name for a linked file that moved with its folder is not the node's origin. */
static int add_old_linked_name(struct differences_walk *walk, const struct folder_to_compare *folder,
			       const char *name)
{
	auto_free char *origin = path_join(folder->place.record->origin, name);
	auto_with(record_free) struct record host = { 0 };

	int r = record_from_host(origin, &host);
	if (r == 0 && host.mode) {
		const struct record *kept = image_keep(&walk->view->image, &host);

		add(&walk->found, kept->origin, kept, NULL);
	}
	return r;
}

static int visit_name(struct differences_walk *walk, const struct folder_to_compare *folder, const char *name)
{
	auto_free char *path = path_join(folder->path, name);
	const struct image_node *parent = folder->place.node;
	struct place child;

	int r = view_child(walk->view, &folder->place, path, &child);
	if (r < 0 || !child.record->mode || (child.node && child.node->id < NODE_FIRST_FREE))
		return r;
	/* A child with no node here is an anchor whose folder has become a file on the host. */
	if (!record_has_moved(folder->place.record, folder->path) &&
	    (!child.node || child.record->flags & RECORD_REFRESHED))
		return 0;
	visit(walk, path, &child);
	if (child.record->flags & RECORD_LINKED &&
	    (!parent || image_binding(&walk->view->image, parent->id, name).node == BINDING_NONE))
		return add_old_linked_name(walk, folder, name);
	return 0;
}

static int walk_folder(struct differences_walk *walk, struct folder_to_compare folder)
{
	auto_strings struct strings names = { 0 };
	int r = 0;

	if (record_has_moved(folder.place.record, folder.path)) {
		r = view_names(&folder.place, &names);
		for (size_t i = 0; r == 0 && i < names.count; i++)
			r = visit_name(walk, &folder, names.items[i]);
		return r;
	}
	for (const struct image_entry *entry = folder.place.node->entries; entry && r == 0;
	     entry = entry->hh.next)
		if (entry->binding.node > 0 && name_is_valid(entry->name))
			r = visit_name(walk, &folder, entry->name);
	return r;
}

static int walk_tree(struct differences_walk *walk)
{
	const struct project *project = walk->view->store->session->project;
	struct place root;
	int r = 0;

	walk->view->walks++;
	for (int64_t id = NODE_ROOT; r == 0 && id < NODE_FIRST_FREE; id++) {
		const char *path = fixed_node_path(project, id);

		if (fixed_node_at(project, path) == id && (r = view_resolve(walk->view, path, &root)) == 0)
			visit(walk, path, &root);
	}
	for (size_t i = 0; r == 0 && i < walk->folder_count; i++)
		r = walk_folder(walk, walk->folders[i]);
	return r;
}

/* The base of a linked node, if the session has changed more than its names. */
static const struct record *changed_base(struct view *view, const struct record *linked)
{
	const struct record *base = view_base(view, linked->origin);

	if (!base || (base->mode == linked->mode && record_same_content(view->store, base, linked) == 1))
		return NULL;
	return base;
}

static int check_other_name(struct differences_walk *walk, const char *path)
{
	struct view *view = walk->view;
	struct place place;

	int r = view_resolve(view, path, &place);
	if (r < 0 || !(place.record->flags & RECORD_LINKED) || view_base(view, path))
		return r;

	const struct record *base = changed_base(view, place.record);
	if (base) {
		struct record *before = image_keep(&view->image, base);

		before->origin = image_keep_text(&view->image, path);
		add(&walk->found, before->origin, before, place.record);
	}
	return 0;
}

static int scan_folder(struct differences_walk *walk, const char *path, struct strings *folders)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_DIRECTORY);
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct image *image = &walk->view->image;
	int r = 0;

	if (!dir)
		return 0;
	take_fd(&fd);
	for (const struct dirent *entry; r == 0 && (entry = readdir(dir));) {
		const int64_t ino = (int64_t)entry->d_ino;
		const struct image_node *linked;

		if (!name_is_valid(entry->d_name) || streq(entry->d_name, ".git"))
			continue;
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			strings_push(folders, path_join(path, entry->d_name));
		HASH_FIND(by_host_ino, image->linked, &ino, sizeof(ino), linked);
		if (linked) {
			auto_free char *child = path_join(path, entry->d_name);

			r = check_other_name(walk, child);
		}
	}
	return r;
}

/* Only the project is searched: a package store that shares the file is not meant to change with it. */
static int find_other_names(struct differences_walk *walk)
{
	const struct image_node *node = walk->view->image.linked;
	auto_strings struct strings folders = { 0 };
	int r = 0;

	while (node && !changed_base(walk->view, node->record))
		node = node->by_host_ino.next;
	if (node)
		strings_add(&folders, walk->view->store->session->project->root);
	for (size_t i = 0; r == 0 && i < folders.count; i++)
		r = scan_folder(walk, folders.items[i], &folders);
	return r;
}

size_t differences_place(const struct differences *list, const char *path)
{
	const struct difference key = { path };

	return search_place(&key, list->items, list->count, sizeof(key), order_by_path);
}

static int complete(struct view *view, struct difference *item)
{
	const struct record *base = view_base(view, item->path);

	if (base || !item->before)
		item->before = base ? base : &no_record;
	return item->after ? 0 : view_stat(view, item->path, &item->after);
}

static int join(struct view *view, struct differences *list)
{
	size_t kept = 0;

	sort_by_path(list->items, list->count);
	for (size_t i = 0; i < list->count;) {
		struct difference item = list->items[i++];

		for (; i < list->count && streq(list->items[i].path, item.path); i++) {
			item.before = item.before ? item.before : list->items[i].before;
			item.after = item.after ? item.after : list->items[i].after;
		}

		int r = complete(view, &item);
		if (r < 0)
			return r;
		list->items[kept++] = item;
	}
	list->count = kept;
	return 0;
}

int view_held_paths(struct view *view, struct differences *ret)
{
	auto_with(walk_free) struct differences_walk walk = { view };
	const struct image_node *bases = image_get(&view->image, NODE_BASES);

	for (const struct image_entry *entry = bases->entries; entry; entry = entry->hh.next)
		if (image_record(&view->image, entry->binding))
			add(&walk.found, entry->name, NULL, NULL);

	int r = walk_tree(&walk);
	if (r == 0)
		r = find_other_names(&walk);
	if (r == 0)
		r = join(view, &walk.found);
	if (r < 0)
		return r;
	*ret = walk.found;
	walk.found = (struct differences){ 0 };
	return 0;
}

int differences_mark_unchanged(struct store *store, struct differences *list, enum difference_flags flags)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct difference item = list->items[i];
		int same = item.before->mode == item.after->mode
				   ? record_same_content(store, item.before, item.after)
				   : 0;

		if (same > 0)
			same = xattrs_same(store, item.before, item.after, item.path);
		if (same < 0) {
			differences_free(list);
			return fail_errno(same, "cannot compare '%s'", item.path);
		}
		item.unchanged = same;
		if (!same || flags & DIFFERENCES_WITH_UNCHANGED)
			list->items[kept++] = item;
	}
	list->count = kept;
	return 0;
}

int view_differences(struct view *view, enum difference_flags flags, struct differences *ret)
{
	int r = view_held_paths(view, ret);

	return r < 0 ? r : differences_mark_unchanged(view->store, ret, flags);
}

int view_between(struct view *from, struct view *to, struct differences *ret)
{
	auto_differences struct differences early = { 0 };
	auto_differences struct differences late = { 0 };

	int r = view_held_paths(from, &early);
	if (r == 0)
		r = view_held_paths(to, &late);
	if (r < 0)
		return r;

	/* A path that only one side holds was, on the other, what that side's base remembers. */
	*ret = (struct differences){ 0 };
	const struct difference *both[2];
	size_t at[2] = { 0 };
	for (const char *path; (path = differences_next(&early, &late, at, both));)
		add(ret, path, both[0] ? both[0]->after : both[1]->before,
		    both[1] ? both[1]->after : both[0]->before);
	return differences_mark_unchanged(to->store, ret, 0);
}

struct difference *differences_find(const struct differences *list, const char *path)
{
	return find_by_path(list->items, list->count, path);
}

const char *differences_next(const struct differences *a, const struct differences *b, size_t at[2],
			     const struct difference *ret[2])
{
	const int order = at[0] == a->count   ? 1
			  : at[1] == b->count ? -1
					      : path_compare(a->items[at[0]].path, b->items[at[1]].path);

	ret[0] = order <= 0 ? &a->items[at[0]++] : NULL;
	ret[1] = order >= 0 && at[1] < b->count ? &b->items[at[1]++] : NULL;
	return ret[0] ? ret[0]->path : ret[1] ? ret[1]->path : NULL;
}
