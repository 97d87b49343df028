/* Looking names up again after something has changed outside the jail. */
#include "fs/tree/state.h"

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

void refresh_name(struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);
	auto_node struct node *node = NULL;

	/* The kernel can only have it as absent. */
	if (!entry || !entry->node || !entry->node->lookups)
		tree_stale_name(parent, name, false);
	if (!entry || !entry->node)
		return;

	auto_node struct node *before = node_pin(entry->node);
	const int64_t host_ino = before->record.host.ino;
	bool was_watched = before->folder && before->folder->watch > 0;
	if (tree_resolve(parent, name, -1, &node) < 0 || node != before || !node->folder)
		return;
	/* Another folder has taken its place on the host, or the host has only now made it. */
	if ((was_watched && node->folder->watch <= 0) || host_ino != node->record.host.ino)
		refresh_folder(node);
}

static void refresh_entries(struct node *folder)
{
	auto_strings struct strings names = { 0 };

	folder->folder->changes++;
	folder_names(folder, &names);
	for (const struct entry *entry = folder->folder->entries; entry; entry = entry->next)
		if (entry->node)
			strings_add(&names, entry->name);
	strings_sort_unique(&names);
	strings_foreach(name, &names)
		refresh_name(folder, *name);
	tree_stale_node(folder, false);
}

void refresh_folder(struct node *top)
{
	auto_nodes struct nodes folders = { 0 };

	nodes_add_folders(&folders, top);
	for (size_t i = 0; i < folders.count; i++) {
		struct node *folder = folders.items[i];
		bool looked_into =
			folder->folder->watch || folder->folder->entries || folder->folder->made_up;

		/* A foreign one may be dead, and its short timeouts catch up anyway. */
		if (i == 0 || (looked_into && !node_is_foreign(folder)))
			refresh_entries(folder);
	}
}
