#include "fs/tree/base.h"

#include <sys/param.h>

#include "fs/tree/attributes.h"
#include "fs/tree/batch.h"
#include "fs/tree/folder.h"
#include "fs/tree/space.h"

/* Gives @node the bytes that were copied for it, after which it no longer depends on the host. */
static void use_copy(struct node *node, struct host_copy *copy)
{
	struct record *record = &node->record;

	if (!S_ISREG(record->mode) && !node->folder)
		record->flags &= ~RECORD_ON_HOST;
	if (!copy || !copy->made || !(record->flags & RECORD_ON_HOST))
		return;
	copy->made = false;
	record->content = copy->content;
	record->size = record->content.length;
	record->host.size = copy->host.size;
	record->host.mtime = copy->host.mtime;
	record->host.ctime = copy->host.ctime;
	record->flags &= ~RECORD_ON_HOST;
	free(take(record->target));
	node_write_state(node)->sealed = record->content.length;
	node_drop_descriptors(node);
}

static int64_t new_id(struct tree *tree)
{
	int64_t id = tree->store->counters.node++;

	batch_node_history(tree, &(struct record){ id });
	return id;
}

void node_store_new(struct node *node)
{
	/* A file from O_TMPFILE has had its number set aside, so that its inode number stays. */
	if (node->linkable)
		batch_node_history(node->tree, &(struct record){ node->birth });
	node_set_id(node, node->linkable ? node->birth : new_id(node->tree));
	node->linkable = false;
	if (node->access == ACCESS_SHARED)
		node->access = ACCESS_STAGED;
	node_mark_dirty(node);
}

static void store_base(struct tree *tree, char *path, const struct record *record)
{
	struct record base = record_as_base(record, path);

	base.id = new_id(tree);
	batch_node(tree, &base);
	batch_entry(tree, NODE_BASES, path, NO_BINDING, (struct binding){ base.id });
}

/* Gives a folder and those above it ids, without changing them. */
static void folder_anchor(struct node *folder);

void entry_bind(struct entry *entry, struct node *node)
{
	struct node *parent = entry->parent;
	struct binding binding = binding_without_node(entry->binding.covers);

	if (node)
		binding = (struct binding){ node->record.id, binding.covers, node->folder };
	folder_anchor(parent);
	/* The parent's own row does not change, but it must stay in memory until the entry's row is
	 * committed. */
	node_mark_dirty(parent);
	batch_entry(parent->tree, parent->record.id, entry->name,
		    entry->binding.node == BINDING_NONE ? NO_BINDING : entry->binding, binding);
	entry->binding = binding;
	parent->folder->changes++;
}

static void drop_base(struct tree *tree, const char *path)
{
	auto_with(record_free) struct record base = { 0 };

	if (rows_get_base(tree->store, path, &base) < 0 || !base.mode)
		return;
	batch_node_history(tree, &base);
	batch_node(tree, &(struct record){ base.id });
	batch_entry(tree, NODE_BASES, path, (struct binding){ base.id }, NO_BINDING);
}

void entry_return_to_host(struct entry *entry)
{
	struct node *parent = entry->parent;
	auto_free char *path = node_path(parent, entry->name);

	if (path)
		drop_base(parent->tree, path);
	node_mark_dirty(parent);
	batch_entry(parent->tree, parent->record.id, entry->name, entry->binding, NO_BINDING);
	entry->binding = NO_BINDING;
	parent->folder->changes++;
}

static void folder_anchor(struct node *folder)
{
	auto_nodes struct nodes missing = { 0 };

	for (struct node *at = folder; !at->record.id && at->entries; at = at->entries->parent)
		*array_push(missing.items, missing.count) = node_pin(at);
	for (size_t i = missing.count; i-- > 0;) {
		node_store_new(missing.items[i]);
		missing.items[i]->entries->binding.covers = true;
		entry_bind(missing.items[i]->entries, missing.items[i]);
	}
}

void folder_touch(struct node *folder, int subfolders)
{
	folder->record.mtime = folder->record.ctime = clock_ns(CLOCK_REALTIME);

	if (folder->record.nlink > 1)
		folder->record.nlink += subfolders;
	node_mark_dirty(folder);
}

void folder_add_name(struct node *parent, const char *name, struct node *node)
{
	struct entry *entry = entry_get(parent, name);

	entry_bind(entry, node);
	node_place(node, entry);
	folder_touch(parent, node->folder ? 1 : 0);
}

struct entry *entry_of(struct node *parent, const char *name, const struct node *node)
{
	struct entry *entry = entry_find(parent, name);

	if (!entry || entry->node != node || !folder_is_reachable(parent))
		return NULL;
	return entry_follows_host(entry) || entry->binding.node == node->record.id ? entry : NULL;
}

void entry_cover(struct entry *entry, struct host_copy *copy)
{
	struct node *node = entry->node;
	auto_free char *folder = folder_host_path(entry->parent);
	auto_free char *path = folder ? path_join(folder, entry->name) : NULL;
	auto_with(record_free) struct record host = { 0 };

	if (node->folder ? !record_is_anchor(&node->record) : !entry_follows_host(entry))
		return;
	if (node->folder) {
		store_base(node->tree, node->record.origin, &node->record);
	} else if (!node->record.id) {
		use_copy(node, copy);
		store_base(node->tree, path ? path : node->record.origin, &node->record);
	} else if (path && record_from_host(path, &host) == 0 && host.mode) {
		/* This is another name of a hard-linked file that the session has changed, so the base must
		 * come from the host. */
		store_base(node->tree, path, &host);
	}
	entry->binding.covers = true;
}

static bool can_be_claimed(const struct entry *entry)
{
	return entry_follows_host(entry) && folder_is_reachable(entry->parent);
}

static bool has_bound_name(const struct node *node)
{
	const struct entry *entry = node->entries;

	while (entry && entry->binding.node != node->record.id)
		entry = entry->alias;
	return entry;
}

/* Binds the names that led to the node through the host; or only records the base of @leaving, which is about
 * to be deleted. */
static void claim_names(struct node *node, struct host_copy *copy, struct entry *leaving)
{
	const bool is_new = !node->record.id;

	for (struct entry *entry = leaving ?: node->entries; entry; entry = leaving ? NULL : entry->alias)
		if (can_be_claimed(entry))
			entry_cover(entry, copy);
	if (is_new) {
		char *origin = node_origin(node);

		free(node->record.origin);
		node->record.origin = origin;
		node->record.flags |= record_has_other_names(&node->record) ? RECORD_LINKED : 0;
		node->tree->has_linked |= record_has_other_names(&node->record);
		node_store_new(node);
	}
	for (struct entry *entry = node->entries; entry && !leaving; entry = entry->alias)
		if (can_be_claimed(entry))
			entry_bind(entry, node);
}

static bool has_no_host_name(const struct node *node)
{
	const struct entry *entry = node->entries;

	while (entry && !can_be_claimed(entry))
		entry = entry->alias;
	return !entry;
}

static void begin_change(struct node *node, struct host_copy *copy, struct entry *leaving)
{
	const bool was_stored = node->record.id;

	if (!was_stored && has_no_host_name(node))
		node_set_gone(node);
	node_end_version(node);
	if (!node->gone && was_stored) {
		node_count_blocks(node);
		batch_node_history(node->tree, &node->record);
	}
	if (!node->gone && node->folder)
		folder_anchor(node);
	else if (!node->gone &&
		 (leaving || !was_stored || (node->record.flags & RECORD_LINKED && !has_bound_name(node))))
		claim_names(node, copy, leaving);
	use_copy(node, copy);
	node->record.flags &= ~RECORD_FROZEN;
	if (!node->gone)
		node_write_state(node)->sealed =
			MAX(node_write_state(node)->sealed, node->record.content.length);
	node_mark_dirty(node);
}

void node_begin_change(struct node *node, struct host_copy *copy)
{
	begin_change(node, copy, NULL);
}

void folder_take_over(struct node *folder)
{
	node_begin_change(folder, NULL);
	if (record_is_anchor(&folder->record) && !folder->gone)
		store_base(folder->tree, folder->record.origin, &folder->record);
	folder->record.flags |= RECORD_OWN_MODE;
}

void entry_unlink(struct entry *entry, struct host_copy *copy)
{
	auto_node struct node *node = node_pin(entry->node);
	bool is_last = !record_has_other_names(&node->record);

	if (node->folder)
		entry_cover(entry, NULL);
	/* Deleting the only name of an unchanged host file stores its base, but no node. */
	if (node->record.id || !is_last)
		begin_change(node, copy, entry);
	else if (!node->folder)
		entry_cover(entry, copy);
	entry_bind(entry, NULL);
	if (is_last && node->record.id) {
		node->writes->deleted = node->tree->space->may_forget = true;
		space_note_dropped(node->tree, &node->record.content, node->record.content.length);
	}
	if (is_last)
		node_set_gone(node);
	entry_set_node(entry, NULL);
	node->record.nlink--;
	node->record.ctime = clock_ns(CLOCK_REALTIME);
}
