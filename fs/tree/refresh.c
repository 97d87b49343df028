#include "fs/tree/refresh.h"

#include "fs/tree/events.h"
#include "fs/tree/folder.h"
#include "fs/tree/host_head.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/lookup.h"
#include "fs/tree/node.h"

void refresh_name(struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);
	auto_node struct node *node = NULL;

	/* The kernel knows no node of this name, but may have cached that it is absent. */
	if (!entry || !entry->node || !entry->node->lookups)
		invalidate_name(parent, name, false);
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
	strings_foreach(name, &names) {
		/* A listing has left a node for each name that the jail could see. */
		if (folder->folder->listed && !tree_name_is_in_use(folder, *name))
			event_for_name(folder, *name, true);
		refresh_name(folder, *name);
	}
	invalidate_node(folder, false);
}

void refresh_folder(struct node *top)
{
	auto_nodes struct nodes folders = { 0 };

	nodes_add_folders(&folders, top);
	for (size_t i = 0; i < folders.count; i++) {
		struct node *folder = folders.items[i];
		bool looked_into =
			folder->folder->watch || folder->folder->entries || folder->folder->made_up;

		/* A folder on another file system may be dead. What the kernel has cached of it times out
		 * soon anyway. */
		if (i == 0 || (looked_into && !node_is_foreign(folder)))
			refresh_entries(folder);
	}
}

static void refresh_itself(struct node *folder)
{
	if (!folder->entries)
		return;

	auto_node struct node *parent = node_pin(folder->entries->parent);
	auto_free char *name = xstrdup(folder->entries->name);
	refresh_name(parent, name);
}

/* A deleted name is told of when it loses its node, so that a hidden one never is. A shared file's event may
 * be the echo of the jail's own write; a real change shows when it is looked at again. */
static bool is_news_to_watchers(const struct entry *entry, uint32_t mask)
{
	if (mask & (IN_DELETE | IN_MOVED_FROM) || (entry && !entry_follows_host(entry)))
		return false;
	return !entry || !entry->node || entry->node->access != ACCESS_SHARED;
}

static void follow_event(struct node *folder, const struct inotify_event *event)
{
	const struct entry *entry = event->len ? entry_find(folder, event->name) : NULL;

	folder->folder->changes++;
	if (event->len && is_news_to_watchers(entry, event->mask))
		event_for_name(folder, event->name, event->mask & (IN_CREATE | IN_MOVED_TO));
	if (event->mask & (FOLDER_EVENTS | IN_IGNORED | IN_UNMOUNT)) {
		folder_unwatch(folder->folder, folder->tree);
		refresh_itself(folder);
		refresh_folder(folder);
	} else if (!event->len) {
		refresh_itself(folder);
	} else if (event->mask & NAME_EVENTS) {
		refresh_name(folder, event->name);
		refresh_itself(folder);
		invalidate_node(folder, false);
	} else if (entry && entry->node) {
		/* Two writes within one tick of the host's clock leave the same times. */
		if (!entry->node->record.id && !entry->node->folder && entry->node->access != ACCESS_SHARED)
			invalidate_node(entry->node, false);
		refresh_name(folder, event->name);
	}
}

static void dispatch(struct tree *tree, const struct inotify_event *event)
{
	with_lock(tree);
	auto_nodes struct nodes folders = { 0 };

	if (event->mask & IN_Q_OVERFLOW)
		refresh_folder(tree->root);
	for (struct folder *folder = NULL; (folder = index_find(&tree->by_watch, event->wd, folder));)
		*array_push(folders.items, folders.count) = node_pin(folder->node);
	for (size_t i = 0; i < folders.count; i++)
		follow_event(folders.items[i], event);
	host_head_note_event(tree, event);
}

void tree_follow_host(struct tree *tree)
{
	_Alignas(struct inotify_event) char block[16 * 1024];
	ssize_t length = read(tree->inotify_fd, block, sizeof(block));
	const struct inotify_event *event;

	for (ssize_t at = 0; at < length; at += (ssize_t)(sizeof(*event) + event->len)) {
		event = (const struct inotify_event *)(block + at);
		dispatch(tree, event);
	}
}
