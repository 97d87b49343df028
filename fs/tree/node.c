/* Nodes and entries in memory: their lifetimes, paths and attributes. */
#include "fs/tree/state.h"

/* For what no watch covers, and for file systems that can change without an event. */
#define UNWATCHED_SECONDS 0.1
#define FOREIGN_SECONDS 1.0

static void file_under_numbers(struct node *node)
{
	const struct record *record = &node->record;

	if (record->id)
		index_add(&node->tree->by_id, node);
	node->by_host_ino =
		!S_ISDIR(record->mode) && (record->id ? record->flags & RECORD_LINKED : record->nlink > 1);
	if (node->by_host_ino)
		index_add(&node->tree->by_host_ino, node);
}

static void unfile(struct node *node)
{
	if (node->record.id)
		index_remove(&node->tree->by_id, node);
	if (node->by_host_ino)
		index_remove(&node->tree->by_host_ino, node);
}

struct node *node_new(struct tree *tree, struct record *record)
{
	struct node *node = xalloc(sizeof(*node));

	*node = (struct node){ *record, tree, .pins = 1, .access = ACCESS_STAGED };
	record->origin = record->target = NULL;
	if (S_ISDIR(record->mode)) {
		node->folder = xalloc(sizeof(*node->folder));
		node->folder->node = node;
		node->folder->loaded = node->folder->counted = !record->id;
	}
	file_under_numbers(node);
	tree->node_count++;
	return node;
}

void node_replace_record(struct node *node, struct record *record)
{
	unfile(node);
	record_free(&node->record);
	node->record = *record;
	record->origin = record->target = NULL;
	file_under_numbers(node);
}

void node_set_id(struct node *node, int64_t id)
{
	unfile(node);
	node->record.id = id;
	file_under_numbers(node);
}

int node_load(struct tree *tree, int64_t id, struct node **ret)
{
	struct node *known = index_find(&tree->by_id, id, NULL);
	struct record record = { 0 };

	if (known) {
		*ret = node_pin(known);
		return 0;
	}

	int r = tree->has_rows ? rows_get_node(tree->store, id, &record) : 0;
	if (r < 0 || !record.mode)
		return r < 0 ? -EIO : -ENOENT;
	*ret = node_new(tree, &record);
	return 0;
}

struct held *node_held(struct node *node)
{
	if (!node->held) {
		node->held = xalloc(sizeof(*node->held));
		node->held->sealed = node->record.content.length;
	}
	return node->held;
}

void node_set_gone(struct node *node)
{
	if (node->gone)
		return;
	node->gone = true;
	node_held(node)->node = node;
	DL_APPEND(node->tree->nameless, node->held);
}

void node_set_named(struct node *node)
{
	if (node->gone)
		DL_DELETE(node->tree->nameless, node->held);
	node->gone = false;
}

struct node *node_pin(struct node *node)
{
	node->pins++;
	return node;
}

static void free_entry(struct entry *entry)
{
	index_remove(&entry->parent->tree->by_name, entry);
	DL_DELETE(entry->parent->folder->entries, entry);
	free(entry);
}

static void free_if_empty(struct entry *entry)
{
	if (!entry->node && entry->binding.node == BINDING_NONE)
		free_entry(entry);
}

static void unalias(struct entry *entry)
{
	struct entry **at = &entry->node->entries;

	while (*at != entry)
		at = &(*at)->alias;
	*at = entry->alias;
	entry->node = NULL;
}

static void free_node(struct node *node)
{
	struct tree *tree = node->tree;

	if (node->folder) {
		while (node->folder->entries)
			free_entry(node->folder->entries);
		folder_drop_listing(node->folder);
		folder_unwatch(node->folder, tree);
		free(node->folder);
	}
	node_set_named(node);
	if (node->held) {
		/* What was written to a nameless file is in no history. */
		if (node->held->scratch && node->held->scratch == node->record.content.file)
			content_delete(tree->store, node->held->scratch);
		free(node->held->last_path);
		free(node->held);
	}
	node_drop_descriptors(node);
	unfile(node);
	record_free(&node->record);
	tree->node_count--;
	free(node);
}

/* Frees @node if nothing needs it, and then the folders that only it needed. */
static void collect(struct node *node)
{
	while (node && !node->pins && !node->lookups) {
		struct entry *entry = node->entries;
		struct node *parent = entry ? entry->parent : NULL;
		bool has_more_names = entry && entry->alias;

		if (entry) {
			unalias(entry);
			free_if_empty(entry);
			parent->pins--;
		}
		if (has_more_names) {
			collect(parent);
			continue;
		}
		free_node(node);
		node = parent;
	}
}

void node_unpin(struct node **variable)
{
	struct node *node = take(*variable);

	if (!node)
		return;
	node->pins--;
	collect(node);
}

void node_forget(struct node *node, uint64_t lookups)
{
	node->lookups -= lookups < node->lookups ? lookups : node->lookups;
	collect(node);
}

void node_destroy(struct node *node)
{
	for (struct entry *entry = node->folder ? node->folder->entries : NULL; entry; entry = entry->next) {
		struct node *child = entry->node;

		if (child)
			unalias(entry);
		if (child && !child->entries)
			node_destroy(child);
	}
	if (node->entries)
		unalias(node->entries);
	free_node(node);
}

static int64_t key_for(const struct node *parent, const char *name)
{
	return (int64_t)(hash_text(name) ^ (uintptr_t)parent);
}

struct entry *entry_find(const struct node *parent, const char *name)
{
	const int64_t key = key_for(parent, name);
	struct entry *entry = NULL;

	while ((entry = index_find(&parent->tree->by_name, key, entry)))
		if (entry->parent == parent && streq(entry->name, name))
			break;
	return entry;
}

struct entry *entry_get(struct node *parent, const char *name)
{
	struct entry *entry = entry_find(parent, name);
	size_t length = strlen(name);

	if (entry)
		return entry;
	entry = xalloc(sizeof(*entry) + length + 1);
	entry->parent = parent;
	entry->binding = NO_BINDING;
	memcpy(entry->name, name, length + 1);
	entry->key = key_for(parent, name);
	index_add(&parent->tree->by_name, entry);
	DL_APPEND(parent->folder->entries, entry);
	return entry;
}

/* What the entry told about its node must now be kept with the node. */
static void keep_whereabouts(struct entry *entry)
{
	struct node *node = entry->node;

	if (entry != node->entries || entry->alias)
		return;
	if (!node->record.origin && node->record.flags & RECORD_ON_HOST)
		node->record.origin = node_origin(node);
	if (!node->gone && !node->folder && node->record.nlink > 1) {
		char *path = node_path(node, "");

		free(node_held(node)->last_path);
		node->held->last_path = path;
	}
}

void entry_set_node(struct entry *entry, struct node *node)
{
	struct node *parent = entry->parent;
	auto_node struct node *old = entry->node ? node_pin(entry->node) : NULL;
	auto_node struct node *old_parent = old ? parent : NULL;

	if (old) {
		keep_whereabouts(entry);
		unalias(entry);
	}
	if (node) {
		entry->node = node;
		entry->alias = node->entries;
		node->entries = entry;
		node_pin(parent);
	}
	free_if_empty(entry);
}

bool entry_follows_host(const struct entry *entry)
{
	const struct binding *binding = &entry->binding;

	/* The second is an anchor that has lapsed, since the host has no folder there any more. */
	return binding->node == BINDING_NONE ||
	       (binding->node > 0 && binding->is_folder && entry->node && !entry->node->folder);
}

bool folder_is_reachable(const struct node *folder)
{
	while (folder->entries)
		folder = folder->entries->parent;
	return folder == folder->tree->root;
}

static char *prepend(char *start, const char *name)
{
	for (size_t left = strlen(name); left > 0;)
		*--start = name[--left];
	*--start = '/';
	return start;
}

char *node_path(const struct node *node, const char *name)
{
	size_t length = *name ? strlen(name) + 1 : 0;
	const struct node *at = node;

	for (; at->entries; at = at->entries->parent)
		length += strlen(at->entries->name) + 1;
	if (at != node->tree->root)
		return node->held ? xstrdup_or_null(node->held->last_path) : NULL;
	if (!length)
		return xstrdup("/");

	char *path = xresize(NULL, length + 1, 1);
	char *start = path + length;
	*start = '\0';
	if (*name)
		start = prepend(start, name);
	for (at = node; at->entries; at = at->entries->parent)
		start = prepend(start, at->entries->name);
	return path;
}

char *node_origin(const struct node *node)
{
	const struct entry *entry = node->entries;

	if (!entry || (node->record.origin && node->record.id))
		return xstrdup_or_null(node->record.origin);

	auto_free char *folder = folder_host_path(entry->parent);
	return folder ? path_join(folder, entry->name) : xstrdup_or_null(node->record.origin);
}

int64_t node_inode(const struct node *node)
{
	const struct record *record = &node->record;
	const struct host_id *host = &record->host;

	if (!host->ino)
		return INODE_OF_SESSION | (record->id ? record->id : node->birth);
	if (host->dev == node->tree->project_dev)
		return host->ino;

	uint64_t device = (uint64_t)host->dev * UINT64_C(0x9e3779b97f4a7c15) >> 48 << 35;
	return INODE_OF_OTHER_DEVICE | (int64_t)((device ^ (uint64_t)host->ino) % INODE_OF_OTHER_DEVICE);
}

bool node_is_foreign(const struct node *node)
{
	int64_t dev = node->record.host.dev;

	return node->record.flags & RECORD_ON_HOST && dev && dev != node->tree->project_dev &&
	       dev != node->tree->home_dev;
}

bool node_is_writable(const struct node *node)
{
	return node->access == ACCESS_STAGED || node->access == ACCESS_SHARED;
}

void node_count_blocks(struct node *node)
{
	if (!node->held || !node->held->blocks_stale)
		return;
	node->record.blocks = content_blocks(node->tree->store, &node->record.content);
	node->held->blocks_stale = false;
}

void node_stat(struct node *node, struct stat *ret)
{
	const struct record *record = &node->record;
	mode_t mode = record->mode;

	if (node->access == ACCESS_UNREADABLE && !S_ISLNK(mode))
		mode &= S_IFMT | (S_ISDIR(mode) ? 0555 : 0111);
	else if (!node_is_writable(node) && !S_ISLNK(mode))
		mode &= ~0222U;
	node_count_blocks(node);
	*ret = (struct stat){
		.st_ino = node_inode(node),
		.st_mode = mode,
		.st_nlink = node->gone ? 0 : record->nlink,
		.st_uid = node->tree->uid,
		.st_gid = node->tree->gid,
		.st_size = record->size,
		.st_blocks = record->blocks,
		.st_blksize = node->folder ? 4096 : 128 * 1024,
		.st_atim = time_from_ns(record->atime),
		.st_mtim = time_from_ns(record->mtime),
		.st_ctim = time_from_ns(record->ctime),
	};
}

double folder_timeout(const struct node *folder)
{
	if (folder->folder->made_up || !(folder->record.flags & RECORD_ON_HOST || folder->folder->pinned))
		return FOREVER;
	if (folder->folder->watch <= 0)
		return UNWATCHED_SECONDS;
	return node_is_foreign(folder) ? FOREIGN_SECONDS : FOREVER;
}

double node_timeout(const struct node *node)
{
	if (node->folder)
		return folder_timeout(node);
	if (!node->entries || (node->record.id && !(node->record.flags & RECORD_REFRESHED)))
		return FOREVER;
	/* A root that is a file has no folder of the jail's through which to watch it. */
	if (node->entries->parent->folder->made_up && node->record.host.ino)
		return UNWATCHED_SECONDS;
	return folder_timeout(node->entries->parent);
}
