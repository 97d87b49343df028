#include "fs/tree/node.h"

#include <malloc.h>
#include <sys/inotify.h>

/* The memory of so many names is worth giving back to the system. */
#define HUGE_LISTING 100000

static void add_to_indexes(struct node *node)
{
	const struct record *record = &node->record;

	if (record->id)
		index_add(&node->tree->by_id, node);
	node->by_host_ino =
		!S_ISDIR(record->mode) && (record->id ? record->flags & RECORD_LINKED : record->nlink > 1);
	if (node->by_host_ino)
		index_add(&node->tree->by_host_ino, node);
}

static void remove_from_indexes(struct node *node)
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
	add_to_indexes(node);
	/* Two are asked for in place of each new one, since the kernel keeps those that are in use. */
	if (++tree->node_count > tree->options.nodes_kept &&
	    (tree->surplus_nodes += 2) >= tree->options.forget_batch)
		pthread_cond_signal(&tree->invalidation_added);
	return node;
}

void node_replace_record(struct node *node, struct record *record)
{
	remove_from_indexes(node);
	record_free(&node->record);
	node->record = *record;
	record->origin = record->target = NULL;
	add_to_indexes(node);
}

void node_set_id(struct node *node, int64_t id)
{
	remove_from_indexes(node);
	node->record.id = id;
	add_to_indexes(node);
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

struct write_state *node_write_state(struct node *node)
{
	if (!node->writes) {
		node->writes = xalloc(sizeof(*node->writes));
		node->writes->sealed = node->record.content.length;
	}
	return node->writes;
}

void node_set_gone(struct node *node)
{
	if (node->gone)
		return;
	node->gone = true;
	node_write_state(node)->node = node;
	DL_APPEND(node->tree->nameless, node->writes);
}

void node_set_named(struct node *node)
{
	if (node->gone)
		DL_DELETE(node->tree->nameless, node->writes);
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

static void detach_from_node(struct entry *entry)
{
	*entry->alias_link = entry->alias;
	if (entry->alias)
		entry->alias->alias_link = entry->alias_link;
	entry->node = NULL;
}

void listing_release(struct listing **variable)
{
	struct listing *listing = take(*variable);

	if (!listing || --listing->users)
		return;

	const bool is_huge = listing->names.count > HUGE_LISTING;
	strings_free(&listing->names);
	free(listing->items);
	free(listing);
	if (is_huge)
		malloc_trim(0);
}

void folder_unwatch(struct folder *folder, struct tree *tree)
{
	int64_t watch = folder->watch;

	if (watch > 0)
		index_remove(&tree->by_watch, folder);
	folder->watch = 0;
	/* Two nodes can show one host folder, and then share its watch. */
	if (watch > 0 && tree->inotify_fd >= 0 && !index_find(&tree->by_watch, watch, NULL))
		inotify_rm_watch(tree->inotify_fd, (int)watch);
}

int64_t node_read_fd_key(const struct node *node)
{
	return -(int64_t)((uintptr_t)node >> 3);
}

int64_t node_lookup_fd_key(const struct node *node)
{
	return node_read_fd_key(node) - 1;
}

void node_drop_descriptors(struct node *node)
{
	files_drop(&node->tree->store->files, node_read_fd_key(node));
	files_drop(&node->tree->store->files, node_lookup_fd_key(node));
}

static void free_node(struct node *node)
{
	struct tree *tree = node->tree;

	if (node->folder) {
		while (node->folder->entries)
			free_entry(node->folder->entries);
		listing_release(&node->folder->listing);
		folder_unwatch(node->folder, tree);
		free(node->folder->host_names);
		free(node->folder);
	}
	node_set_named(node);
	if (node->writes) {
		/* No history refers to what was written after the last name went, so it can be deleted. */
		if (node->writes->scratch && node->writes->scratch == node->record.content.file)
			content_delete(tree->store, node->writes->scratch);
		free(node->writes->last_path);
		free(node->writes);
	}
	node_drop_descriptors(node);
	remove_from_indexes(node);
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
			detach_from_node(entry);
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

void node_count_lookup(struct node *node)
{
	node->lookups++;
	node->recent = node->named = true;
}

void node_forget(struct node *node, uint64_t lookups)
{
	node->lookups -= lookups < node->lookups ? lookups : node->lookups;
	collect(node);
}

void nodes_release(struct nodes *nodes)
{
	while (nodes->count)
		node_unpin(&nodes->items[--nodes->count]);
	free(take(nodes->items));
}

void nodes_add_folders(struct nodes *nodes, struct node *top)
{
	size_t next = nodes->count;

	*array_push(nodes->items, nodes->count) = node_pin(top);
	for (; next < nodes->count; next++)
		for (struct entry *entry = nodes->items[next]->folder->entries; entry; entry = entry->next)
			if (entry->node && entry->node->folder)
				*array_push(nodes->items, nodes->count) = node_pin(entry->node);
}

void node_destroy(struct node *node)
{
	for (struct entry *entry = node->folder ? node->folder->entries : NULL; entry; entry = entry->next) {
		struct node *child = entry->node;

		if (child)
			detach_from_node(entry);
		if (child && !child->entries)
			node_destroy(child);
	}
	if (node->entries)
		detach_from_node(node->entries);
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

/* A node's paths are worked out from its entry. Before the last entry goes, they are saved in the node. */
static void remember_paths(struct entry *entry)
{
	struct node *node = entry->node;

	if (entry != node->entries || entry->alias)
		return;
	if (!node->record.origin && node->record.flags & RECORD_ON_HOST)
		node->record.origin = node_origin(node);
	if (!node->gone && record_has_other_names(&node->record)) {
		char *path = node_path(node, "");

		free(node_write_state(node)->last_path);
		node->writes->last_path = path;
	}
}

void entry_set_node(struct entry *entry, struct node *node)
{
	struct node *parent = entry->parent;
	auto_node struct node *old = entry->node ? node_pin(entry->node) : NULL;
	auto_node struct node *old_parent = old ? parent : NULL;

	if (old) {
		remember_paths(entry);
		detach_from_node(entry);
	}
	if (node) {
		entry->node = node;
		entry->alias = node->entries;
		if (entry->alias)
			entry->alias->alias_link = &entry->alias;
		entry->alias_link = &node->entries;
		node->entries = entry;
		node_pin(parent);
	}
	free_if_empty(entry);
}

bool entry_follows_host(const struct entry *entry)
{
	const struct binding *binding = &entry->binding;

	/* The second case is a folder that was stored only as an anchor, and that the host has replaced by a
	 * file. */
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
		return node->writes ? xstrdup_or_null(node->writes->last_path) : NULL;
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

char *folder_host_path(const struct node *folder)
{
	if (folder->record.flags & RECORD_ON_HOST)
		return xstrdup(folder->record.origin);
	return folder->folder->has_rules_below ? node_path(folder, "") : NULL;
}

char *node_origin(const struct node *node)
{
	const struct entry *entry = node->entries;

	if (!entry || (node->record.origin && node->record.id))
		return xstrdup_or_null(node->record.origin);

	auto_free char *folder = folder_host_path(entry->parent);
	return folder ? path_join(folder, entry->name) : xstrdup_or_null(node->record.origin);
}
