/* A folder's entries as a whole: loading, listing and counting them. */
#include "fs/tree/state.h"
#include "lib/base/search.h"

/* "." and ".." come first. */
#define FIRST_COOKIE 3

struct listed {
	int64_t cookie;
	const char *name;
};

/* The names that a folder had when a listing began, in the order of their cookies. A cookie is a hash of the
 * name, so a reader's place holds whatever comes and goes, and across a new listing. */
struct listing {
	unsigned users;
	struct strings names;
	struct listed *items;
};

static void remember_binding(int64_t parent, const char *name, struct binding binding, void *folder)
{
	if (name_is_valid(name) && binding.node != BINDING_NONE)
		entry_get(folder, name)->binding = binding;
}

int folder_load(struct node *folder)
{
	struct tree *tree = folder->tree;

	if (!folder->folder->loaded && tree->has_rows &&
	    rows_each_entry_of(tree->store, folder->record.id, remember_binding, folder) < 0)
		return -EIO;
	folder->folder->loaded = true;
	return 0;
}

char *folder_host_path(const struct node *folder)
{
	if (folder->record.flags & RECORD_ON_HOST)
		return xstrdup(folder->record.origin);
	return folder->folder->pinned ? node_path(folder, "") : NULL;
}

static int read_host_folder(const char *path, bool folders_only, struct strings *out)
{
	auto_close int fd = open_without_links(path, O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char block[32 * 1024];
	ssize_t length = 0;

	if (fd < 0)
		return fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP ? 0 : fd;
	while ((length = getdents64(fd, block, sizeof(block))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < length; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(block + at);
			if (name_is_valid(entry->d_name) && (!folders_only || entry->d_type == DT_DIR))
				strings_add(out, entry->d_name);
		}
	}
	return length < 0 && errno != ENOENT ? last_error() : 0;
}

/* Adds the host's names that the session has no binding for. */
static int add_host_names(struct node *folder, bool folders_only, struct strings *out)
{
	auto_strings struct strings names = { 0 };
	auto_free char *path = folder_host_path(folder);
	int r = 0;

	if (path && folder->folder->made_up) {
		skeleton_names(folder->tree, path, &names);
		strings_sort_unique(&names);
	} else if (path) {
		tree_step_out(folder->tree, folder);
		r = read_host_folder(path, folders_only, &names);
		tree_lock(folder->tree);
	}
	if (r == 0)
		r = folder_load(folder);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		const struct entry *entry = entry_find(folder, names.items[i]);

		if (!entry || entry->binding.node == BINDING_NONE)
			strings_push(out, take(names.items[i]));
	}
	return r;
}

int folder_names(struct node *folder, struct strings *out)
{
	if (folder->gone)
		return 0;
	folder_watch(folder);

	int r = add_host_names(folder, false, out);
	for (const struct entry *entry = folder->folder->entries; r == 0 && entry; entry = entry->next)
		if (entry->binding.node > 0)
			strings_add(out, entry->name);
	return r;
}

int folder_is_empty(struct node *folder)
{
	auto_strings struct strings names = { 0 };
	int r = folder_names(folder, &names);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_node struct node *child = NULL;

		r = tree_resolve(folder, names.items[i], -1, &child);
		if (r == 0)
			return 0;
		r = r == -ENOENT ? 0 : r;
	}
	if (r < 0)
		return r;

	/* What an earlier run changed and today's rules hide is still the session's work. */
	r = folder_holds_something(folder);
	return r < 0 ? r : !r;
}

int folder_holds_something(struct node *folder)
{
	auto_nodes struct nodes pending = { 0 };

	*array_push(pending.items, pending.count) = node_pin(folder);
	/* The bound ends a cycle, which only a damaged store has. */
	for (size_t i = 0; i < pending.count && i < (size_t)folder->tree->store->counters.node; i++) {
		int r = folder_load(pending.items[i]);

		for (struct entry *entry = pending.items[i]->folder->entries; r == 0 && entry;
		     entry = entry->next) {
			struct node *child = NULL;

			if (entry->binding.node <= 0 ||
			    (r = node_load(folder->tree, entry->binding.node, &child)) < 0)
				continue;
			*array_push(pending.items, pending.count) = child;
			if (!record_is_anchor(&child->record))
				return 1;
		}
		if (r < 0 && r != -ENOENT)
			return r;
	}
	return 0;
}

static bool has_bindings(const struct node *folder)
{
	const struct entry *entry = folder->folder->entries;

	while (entry && entry->binding.node == BINDING_NONE)
		entry = entry->next;
	return entry;
}

int folder_count_links(struct node *node)
{
	auto_strings struct strings subfolders = { 0 };
	struct folder *folder = node->folder;
	const uint32_t host_links = node->record.flags & RECORD_ON_HOST ? folder->host_links : 0;
	uint32_t count = 2;

	if (folder->counted || folder->made_up)
		return 0;

	int r = folder_load(node);
	/* Some file systems count no links on folders, and say so with 1. */
	bool as_on_host = host_links == 1 || (host_links && !has_bindings(node));
	if (r == 0 && !as_on_host && node->record.flags & RECORD_ON_HOST)
		r = add_host_names(node, true, &subfolders);
	/* A folder that cannot be listed can still be passed through. */
	if (r < 0 && r != -EACCES)
		return r;
	for (const struct entry *entry = folder->entries; entry; entry = entry->next)
		count += entry->binding.node > 0 && entry->binding.is_folder;
	node->record.nlink = as_on_host ? host_links : count + subfolders.count;
	folder->counted = true;
	return 0;
}

static void listing_release(struct listing **variable)
{
	struct listing *listing = take(*variable);

	if (!listing || --listing->users)
		return;
	strings_free(&listing->names);
	free(listing->items);
	free(listing);
}

void folder_drop_listing(struct folder *folder)
{
	listing_release(&folder->listing);
}

static int compare_cookies(const void *a, const void *b)
{
	int64_t first = ((const struct listed *)a)->cookie;
	int64_t second = ((const struct listed *)b)->cookie;

	return (first > second) - (first < second);
}

static int start_listing(struct node *folder)
{
	auto_with(listing_release) struct listing *listing = xalloc(sizeof(*listing));

	listing->users = 1;
	int r = folder_names(folder, &listing->names);
	if (r < 0)
		return r;
	listing->items = xresize(NULL, listing->names.count, sizeof(*listing->items));
	for (size_t i = 0; i < listing->names.count; i++) {
		const char *name = listing->names.items[i];

		listing->items[i] = (struct listed){ (int64_t)(hash_text(name) >> 2) + FIRST_COOKIE, name };
	}
	qsort(listing->items, listing->names.count, sizeof(*listing->items), compare_cookies);
	folder_drop_listing(folder->folder);
	folder->folder->listing = take(listing);
	return 0;
}

static size_t first_after(const struct listing *listing, int64_t cookie)
{
	const struct listed next = { cookie < INT64_MAX ? cookie + 1 : cookie };

	return search_place(&next, listing->items, listing->names.count, sizeof(next), compare_cookies);
}

static int open_host_folder(struct node *folder)
{
	auto_free char *path = folder->folder->made_up ? NULL : folder_host_path(folder);

	if (!path)
		return -ENOENT;
	tree_step_out(folder->tree, folder);
	int fd = open_without_links(path, O_PATH | O_DIRECTORY);
	tree_lock(folder->tree);
	return fd;
}

int tree_list(struct node *folder, int64_t cookie, entry_taker *add, void *context)
{
	int r = cookie == 0 || !folder->folder->listing ? start_listing(folder) : 0;
	if (r < 0)
		return r;

	auto_with(listing_release) struct listing *listing = folder->folder->listing;
	size_t next = first_after(listing, cookie);
	listing->users++;
	if ((cookie < 1 && !add(".", folder, 1, context)) ||
	    (cookie < 2 && !add("..", folder->entries ? folder->entries->parent : folder, 2, context)))
		return 0;
	if (next == listing->names.count) {
		if (cookie)
			folder_drop_listing(folder->folder);
		return 0;
	}

	auto_close int dir_fd = open_host_folder(folder);
	for (bool room = true; room && next < listing->names.count; next++) {
		auto_node struct node *child = NULL;

		/* One entry that cannot be looked at must not hide the others. */
		r = tree_resolve(folder, listing->items[next].name, dir_fd < 0 ? -1 : dir_fd, &child);
		if (r == 0)
			room = add(listing->items[next].name, child, listing->items[next].cookie, context);
		else if (r == -EMFILE || r == -ENFILE || r == -ENOMEM)
			return r;
	}
	return 0;
}
