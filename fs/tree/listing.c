#include "fs/tree/listing.h"

#include "fs/tree/folder.h"
#include "fs/tree/lookup.h"
#include "fs/tree/node.h"
#include "lib/base/search.h"

/* "." and ".." come first. */
#define FIRST_COOKIE 3
/* A folder's size tells roughly how many entries it has. The larger it is, the more lookups it takes before
 * listing it pays. */
#define SMALL_FOLDER_BYTES 4096
#define BYTES_PER_LOOKUP 2048

int check_empty(struct node *folder)
{
	auto_strings struct strings names = { 0 };
	int r = folder_names(folder, &names);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_node struct node *child = NULL;

		r = tree_resolve(folder, names.items[i], -1, &child);
		if (r == 0)
			return -ENOTEMPTY;
		r = r == -ENOENT ? 0 : r;
	}
	/* What an earlier run changed and today's rules hide is still the session's work. */
	if (r == 0)
		r = folder_holds_something(folder);
	return r > 0 ? -ENOTEMPTY : r;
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
	qsort(listing->items, listing->names.count, sizeof(*listing->items), compare_numbers);
	listing_release(&folder->folder->listing);
	folder->folder->listing = take(listing);
	return 0;
}

static size_t first_after(const struct listing *listing, int64_t cookie)
{
	const struct listed next = { cookie < INT64_MAX ? cookie + 1 : cookie };

	return search_place(&next, listing->items, listing->names.count, sizeof(next), compare_numbers);
}

static int open_host_folder(struct node *folder)
{
	auto_free char *path = folder->folder->made_up ? NULL : folder_host_path(folder);

	if (!path)
		return -ENOENT;
	tree_unlock_for_io(folder->tree, folder);
	int fd = open_without_links(path, O_PATH | O_DIRECTORY);
	tree_lock(folder->tree);
	return fd;
}

int tree_list(struct node *folder, int64_t cookie, entry_taker *add, void *context)
{
	folder->folder->listed = true;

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
			listing_release(&folder->folder->listing);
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

void folder_count_file_lookup(struct node *folder)
{
	folder->folder->files_looked_up++;
}

char *folder_claim_listing(struct node *node)
{
	struct folder *folder = node->folder;

	if (!folder || folder->listed || folder->made_up || folder->watch < 0 ||
	    !(node->record.flags & RECORD_ON_HOST) || node_is_foreign(node) ||
	    node->record.size > SMALL_FOLDER_BYTES + (int64_t)folder->files_looked_up * BYTES_PER_LOOKUP)
		return NULL;
	folder->listed = true;
	return node_path(node, "");
}
