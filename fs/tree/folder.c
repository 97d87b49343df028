#include "fs/tree/folder.h"

#include "fs/tree/node.h"
#include "fs/tree/visibility.h"

#define WATCHED_EVENTS (NAME_EVENTS | FILE_EVENTS | FOLDER_EVENTS | IN_EXCL_UNLINK)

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

void node_place(struct node *node, struct entry *entry)
{
	const struct tree *tree = node->tree;

	entry_set_node(entry, node);
	if (!node->folder)
		return;

	auto_free char *path = node_path(node, "");
	const char *git_dir = tree->project->git_common_dir;
	node->folder->in_git =
		entry->parent->folder->in_git || streq(entry->name, ".git") ||
		(path && git_dir && (streq(path, git_dir) || streq(path, tree->project->git_dir)));
	node->folder->has_rules_below = path && paths_pin_folder(tree->paths, path);
}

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
	return or_errno(inotify_add_watch(inotify_fd, by_descriptor, WATCHED_EVENTS));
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
		tree_unlock_for_io(tree, node);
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
		made_up_names(folder->tree, path, &names);
		strings_sort_unique(&names);
	} else if (path) {
		const struct paths *paths = folder->tree->paths;

		tree_unlock_for_io(folder->tree, folder);
		r = read_host_folder(path, folders_only, &names);
		/* A folder that is missing for a moment lists as empty. */
		if (r == 0 && names.count && !folders_only)
			paths_note_listing(paths, path, &names);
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
