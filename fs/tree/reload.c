#include "fs/tree/reload.h"

#include "fs/tree/events.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/node.h"
#include "fs/tree/refresh.h"
#include "lib/store/hostfile.h"
#include "lib/store/image.h"

/* A name to look up again once memory agrees with the store. */
struct outdated {
	struct node *folder;
	/* NULL for all of its names. */
	char *name;
};

struct reload {
	struct tree *tree;
	/* The rows that the other writer changed. */
	struct image changed;
	struct outdated *outdated;
	size_t outdated_count;
};

static void reload_free(struct reload *reload)
{
	for (size_t i = 0; i < reload->outdated_count; i++) {
		node_unpin(&reload->outdated[i].folder);
		free(reload->outdated[i].name);
	}
	free(reload->outdated);
	image_free(&reload->changed);
}

static void note_outdated(struct reload *reload, struct node *folder, const char *name)
{
	*array_push(reload->outdated, reload->outdated_count) =
		(struct outdated){ node_pin(folder), xstrdup_or_null(name) };
}

static void drop_bindings(struct reload *reload, struct node *folder)
{
	struct entry *entry;
	struct entry *next;

	DL_FOREACH_SAFE(folder->folder->entries, entry, next) {
		if (entry->binding.node == BINDING_NONE)
			continue;
		note_outdated(reload, folder, entry->name);
		entry->binding = NO_BINDING;
		if (!entry->node)
			entry_set_node(entry, NULL);
	}
}

static bool shows_same_bytes(const struct record *a, const struct record *b)
{
	if (a->flags & RECORD_ON_HOST || b->flags & RECORD_ON_HOST)
		return a->size == b->size && a->mtime == b->mtime && host_id_same_content(&a->host, &b->host);
	return a->size == b->size && content_equal(&a->content, &b->content);
}

/* Gives a node that the kernel may hold open another version of itself, or another node's identity. */
static void replace_version(struct reload *reload, struct node *node, struct record *record)
{
	const struct record *old = &node->record;
	bool same_id = old->id == record->id;

	if (node->folder) {
		bool same_source = (old->flags & RECORD_ON_HOST) == (record->flags & RECORD_ON_HOST) &&
				   (!(old->flags & RECORD_ON_HOST) || streq(old->origin, record->origin));

		if (!same_source) {
			folder_unwatch(node->folder, node->tree);
			note_outdated(reload, node, NULL);
		}
		if (!same_id)
			drop_bindings(reload, node);
		node->folder->loaded = !record->id || (same_id && node->folder->loaded);
		node->folder->counted = false;
		node->folder->changes++;
	}
	invalidate_node(node, !node->folder && shows_same_bytes(old, record));
	if (!shows_same_bytes(old, record) || old->mode != record->mode)
		event_for_node(node);
	node_drop_descriptors(node);
	node_replace_record(node, record);
	node_set_named(node);
	if (node->writes)
		*node->writes = (struct write_state){ node->record.content.length,
						      .last_path = node->writes->last_path };
}

static bool can_stand_for(const struct node *node, const struct record *host)
{
	if ((host->mode & S_IFMT) != (node->record.mode & S_IFMT))
		return false;
	if (node->folder)
		return true;
	/* One host file must never have two nodes, nor one node two files. */
	if (host->nlink > 1 || node->entries->alias)
		return S_ISREG(host->mode) && node->record.flags & RECORD_LINKED &&
		       host->host.ino == node->record.host.ino && host->host.dev == node->record.host.dev;
	return S_ISREG(host->mode);
}

/* A node whose row has gone is the host's again, if that has a file for it to be. */
static void return_to_host(struct reload *reload, struct node *node)
{
	auto_with(record_free) struct record host = { 0 };
	const struct entry *entry = node->entries;
	auto_free char *folder = entry ? folder_host_path(entry->parent) : NULL;
	auto_free char *path = folder ? path_join(folder, entry->name) : NULL;
	struct binding binding = NO_BINDING;

	if (entry && entry->parent->record.id)
		rows_get_entry(node->tree->store, entry->parent->record.id, entry->name, &binding);
	if (path && binding.node == BINDING_NONE && host_describe(node->tree->paths, path, &host) == 0 &&
	    can_stand_for(node, &host)) {
		host.id = node->record.id < NODE_FIRST_FREE ? node->record.id : 0;
		node->birth = 0;
		replace_version(reload, node, &host);
		return;
	}
	node->birth = node->record.id;
	node_set_id(node, 0);
	node_set_gone(node);
	if (node->folder)
		drop_bindings(reload, node);
}

static int reload_node(struct reload *reload, struct node *node)
{
	auto_with(record_free) struct record record = { 0 };
	int r = rows_get_node(reload->tree->store, node->record.id, &record);

	if (r < 0)
		return r;
	for (const struct entry *entry = node->entries; entry; entry = entry->alias)
		note_outdated(reload, entry->parent, entry->name);
	if ((record.mode & S_IFMT) == (node->record.mode & S_IFMT))
		replace_version(reload, node, &record);
	else
		return_to_host(reload, node);
	return 0;
}

/* The kernel's node for a name stays if it can stand for the stored one that the name now leads to. */
static bool can_take_record(const struct node *node, const struct record *record)
{
	if ((node->record.mode & S_IFMT) != (record->mode & S_IFMT) || node->record.id ||
	    index_find(&node->tree->by_id, record->id, NULL))
		return false;
	if (node->folder)
		return true;
	return S_ISREG(record->mode) && !node->entries->alias && record->host.ino &&
	       record->host.ino == node->record.host.ino;
}

static int reload_binding(struct reload *reload, struct node *folder, const char *name)
{
	auto_with(record_free) struct record record = { 0 };
	struct store *store = reload->tree->store;
	struct binding binding;

	int r = rows_get_entry(store, folder->record.id, name, &binding);
	if (r == 0 && binding.node > 0)
		r = rows_get_node(store, binding.node, &record);
	if (r < 0)
		return r;
	binding.is_folder = S_ISDIR(record.mode);

	struct entry *entry = entry_get(folder, name);
	entry->binding = binding;
	note_outdated(reload, folder, name);
	if (!entry->node)
		entry_set_node(entry, NULL);
	else if (can_take_record(entry->node, &record))
		replace_version(reload, entry->node, &record);
	return 0;
}

static int reload_folder(struct reload *reload, struct node *folder)
{
	const struct image_node *changed =
		folder->record.id ? image_find(&reload->changed, folder->record.id) : NULL;
	int r = 0;

	if (!changed || !changed->entries)
		return 0;
	folder->folder->changes++;
	folder->folder->counted = false;
	invalidate_node(folder, false);
	for (const struct image_entry *row = changed->entries; r == 0 && row; row = row->hh.next)
		if (name_is_valid(row->name))
			r = reload_binding(reload, folder, row->name);
	return r;
}

/* When a node with RECORD_LINKED comes back, every name of its host file leads to it, though no entry row
 * says so. Those names are looked up again. */
static int reclaim_linked(struct reload *reload, int64_t id)
{
	auto_with(record_free) struct record record = { 0 };
	struct tree *tree = reload->tree;

	int r = tree->has_linked && tree->by_host_ino.count ? rows_get_node(tree->store, id, &record) : 0;
	if (r < 0 || !(record.flags & RECORD_LINKED))
		return r;
	for (struct node *node = NULL; (node = index_find(&tree->by_host_ino, record.host.ino, node));)
		for (const struct entry *entry = node->entries; entry; entry = entry->alias)
			note_outdated(reload, entry->parent, entry->name);
	return 0;
}

static bool has_changed(const struct reload *reload, const struct node *node)
{
	const struct image_node *changed =
		node && node->record.id ? image_find(&reload->changed, node->record.id) : NULL;

	return changed && changed->in_history;
}

/* Never lets go of the lock, so no request meets a tree that is half way. Parents go first, since what a name
 * comes to mean depends on its folder. */
static int reload_all(struct reload *reload)
{
	struct tree *tree = reload->tree;
	auto_nodes struct nodes folders = { 0 };
	int r = 0;

	nodes_add_folders(&folders, tree->root);
	for (size_t i = 0; r == 0 && i < folders.count; i++) {
		struct node *folder = folders.items[i];

		for (struct entry *entry = folder->folder->entries; r == 0 && entry; entry = entry->next)
			if (has_changed(reload, entry->node) && entry->node->entries == entry)
				r = reload_node(reload, entry->node);
		if (r == 0)
			r = reload_folder(reload, folder);
	}
	/* What is left is open in the jail under no name. */
	for (const struct image_node *changed = reload->changed.nodes; r == 0 && changed;
	     changed = changed->next) {
		struct node *node = changed->in_history ? index_find(&tree->by_id, changed->id, NULL) : NULL;

		if (node && !node->entries && node != tree->root)
			r = reload_node(reload, node);
		if (r == 0 && changed->in_history && (!node || node->by_host_ino))
			r = reclaim_linked(reload, changed->id);
	}
	return r;
}

int reload_from_store(struct tree *tree, int64_t point)
{
	auto_with(reload_free) struct reload reload = { tree };

	int r = tree->has_rows ? image_load_history(tree->store, point, INT64_MAX, &reload.changed) : 0;
	if (r == 0 && reload.changed.nodes)
		r = reload_all(&reload);
	for (size_t i = 0; r == 0 && i < reload.outdated_count; i++) {
		const struct outdated *item = &reload.outdated[i];

		if (item->name && !tree_name_is_in_use(item->folder, item->name))
			event_for_name(item->folder, item->name, true);
		if (item->name)
			refresh_name(item->folder, item->name);
		else
			refresh_folder(item->folder);
	}
	return r;
}
