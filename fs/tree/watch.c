/* Following the host through inotify. Only folders that the jail has looked into are watched. */
#include <sys/inotify.h>

#include "fs/tree/state.h"

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
#define FILE_EVENTS (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)
#define FOLDER_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF)

static size_t read_limit(const char *path)
{
	auto_buf struct buf text = { 0 };

	return read_file(AT_FDCWD, path, 64, &text) == 0 ? strtoul(buf_text(&text), NULL, 10) : 8192;
}

void watch_open(struct tree *tree)
{
	tree->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	/* The user's editor needs watches too. */
	tree->watch_limit = read_limit("/proc/sys/fs/inotify/max_user_watches") / 2;
}

static int add_watch(int inotify_fd, const char *path)
{
	auto_close int fd = open_without_links(path, O_PATH | O_DIRECTORY);
	char by_descriptor[32];

	if (fd < 0)
		return fd;
	snprintf(by_descriptor, sizeof(by_descriptor), "/proc/self/fd/%d", fd);
	return or_errno(inotify_add_watch(inotify_fd, by_descriptor,
					  NAME_EVENTS | FILE_EVENTS | FOLDER_EVENTS | IN_EXCL_UNLINK));
}

void folder_watch(struct node *node)
{
	struct tree *tree = node->tree;
	struct folder *folder = node->folder;
	auto_free char *path = folder->watch || folder->made_up ? NULL : folder_host_path(node);
	int watch = -ENOSPC;

	if (!path)
		return;
	if (tree->inotify_fd >= 0 && tree->by_watch.count < tree->watch_limit) {
		tree_step_out(tree, node);
		watch = add_watch(tree->inotify_fd, path);
		tree_lock(tree);
	}
	if (folder->watch)
		return;
	/* A folder that the host lacks may yet come. */
	folder->watch = watch == -ENOENT ? 0 : watch;
	if (watch > 0)
		index_add(&tree->by_watch, folder);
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

static void refresh_itself(struct node *folder)
{
	if (!folder->entries)
		return;

	auto_node struct node *parent = node_pin(folder->entries->parent);
	auto_free char *name = xstrdup(folder->entries->name);
	refresh_name(parent, name);
}

static void follow_event(struct node *folder, const struct inotify_event *event)
{
	const struct entry *entry = event->len ? entry_find(folder, event->name) : NULL;

	folder->folder->changes++;
	if (event->mask & (FOLDER_EVENTS | IN_IGNORED | IN_UNMOUNT)) {
		folder_unwatch(folder->folder, folder->tree);
		refresh_itself(folder);
		refresh_folder(folder);
	} else if (!event->len) {
		refresh_itself(folder);
	} else if (event->mask & NAME_EVENTS) {
		refresh_name(folder, event->name);
		refresh_itself(folder);
		tree_stale_node(folder, false);
	} else if (entry && entry->node) {
		/* Two writes within one tick of the host's clock leave the same times. */
		if (!entry->node->record.id && !entry->node->folder && entry->node->access != ACCESS_SHARED)
			tree_stale_node(entry->node, false);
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
