#include "fs/tree/share.h"

#include <sys/param.h>
#include <sys/xattr.h>

#include "fs/tree/base.h"
#include "fs/tree/batch.h"
#include "fs/tree/committer.h"
#include "fs/tree/folder.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/lookup.h"
#include "fs/tree/shared_database.h"
#include "fs/tree/shared_host.h"
#include "fs/tree/shared_paths.h"
#include "fs/tree/shared_steps.h"

static int64_t journal_shared_node(enum op op, struct node *node, int64_t command)
{
	auto_free char *path = node_path(node, "");

	return journal_shared(node->tree, op, path, NULL, command);
}

/* Releases the lock and opens the host's file. The lock is released even if this fails. */
static int begin_host_change(struct node *node, int flags)
{
	auto_free char *path = node->gone ? NULL : node_origin(node);
	const int64_t ino = node->record.host.ino;
	struct stat st;

	tree_unlock_for_io(node->tree, node);
	auto_close int fd = path ? open_without_links(path, flags | O_NONBLOCK | O_NOCTTY) : -ESTALE;
	int r = fd < 0 ? fd : or_errno(fstat(fd, &st));
	if (r == 0 && (int64_t)st.st_ino != ino)
		r = -ESTALE;
	return r < 0 ? r : take_fd(&fd);
}

/* Closes @fd, takes the lock again, and updates @node unless an event has brought newer news. Returns
 * @result. */
static int end_host_change(struct node *node, int fd, int result)
{
	struct stat st;
	bool known = fd >= 0 && fstat(fd, &st) == 0;

	close_fd(&fd);
	tree_lock(node->tree);
	if (known && node->access == ACCESS_SHARED && time_to_ns(st.st_ctim) >= node->record.host.ctime)
		shared_set_host_state(node, &st);
	return result;
}

/* A folder that the session has deleted and made again does not show the host's files. */
static bool shows_host(const struct node *folder)
{
	auto_free char *host_path = folder_host_path(folder);
	auto_free char *path = node_path(folder, "");

	return host_path && path && streq(host_path, path);
}

bool share_takes_name(struct node *parent, const char *name)
{
	return shows_host(parent) && folder_load(parent) == 0 && database_claim(parent, name, false);
}

bool share_makes_on_host(struct node *parent, const char *name)
{
	return share_takes_name(parent, name) && !name_is_bound(parent, name);
}

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret)
{
	auto_free char *path = node_path(parent, name);

	if (!path || (!S_ISREG(mode) && !S_ISDIR(mode)))
		return path ? -EPERM : -ENOENT;
	tree_unlock_for_io(parent->tree, parent);
	int r = shared_host_make(path, mode);
	tree_lock(parent->tree);
	if (r < 0)
		return r;
	shared_path_get(parent->tree, path)->made = true;
	journal_shared(parent->tree, S_ISDIR(mode) ? OP_MKDIR : OP_CREATE, path, NULL, command);
	database_claim(parent, name, false);
	return tree_resolve(parent, name, -1, ret);
}

void share_keep_deleted(struct node *folder)
{
	auto_strings struct strings names = { 0 };

	if (!folder->folder->has_rules_below || folder_names(folder, &names) < 0)
		return;
	strings_foreach(name, &names) {
		auto_node struct node *node = NULL;
		struct entry *entry =
			tree_resolve(folder, *name, -1, &node) == 0 ? entry_of(folder, *name, node) : NULL;

		if (entry && node->access == ACCESS_SHARED) {
			entry->binding.covers = true;
			entry_bind(entry, NULL);
			entry_lose_node(entry);
		}
	}
}

/* SQLite commits by deleting or emptying a side file. Left on the host, that would undo the transaction. */
static bool is_spent_side_file(struct node *node, const char *path)
{
	auto_free char *database = database_of_side_file(path);

	return database && (!node->record.size || has_suffix(path, "-shm") ||
			    shared_path_get(node->tree, database)->written);
}

bool share_destroys_on_host(struct node *node)
{
	auto_free char *path = node->access == ACCESS_SHARED ? node_origin(node) : NULL;

	return path && (shared_path_get(node->tree, path)->made || is_spent_side_file(node, path));
}

int share_remove(struct node *parent, const char *name, struct node *node, int64_t command)
{
	auto_free char *path = node_path(parent, name);
	int r = path ? shared_remove_on_host(node, path) : -ENOENT;

	if (r < 0)
		return r;
	journal_shared(node->tree, node->folder ? OP_RMDIR : OP_DELETE, path, NULL, command);
	shared_drop_name(parent, name, node);
	node_set_gone(node);
	return 0;
}

void share_note_emptied(struct node *node, bool was_shared)
{
	if (!S_ISREG(node->record.mode) || node->gone || (node->record.size && !was_shared) ||
	    !paths_shared(node->tree->paths)->count)
		return;

	struct write_state *writes = node_write_state(node);
	writes->awaits_sharing = true;
	writes->emptied_size = node->record.size;
	writes->emptied_links = node->record.nlink;
}

static bool is_as_emptied(const struct node *node)
{
	const struct record *record = &node->record;

	return record->id && !node->gone && node->entries && !node->entries->alias &&
	       record->size == node->writes->emptied_size && record->nlink == node->writes->emptied_links &&
	       !(record->flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED));
}

static bool is_at_shared_path(const struct node *node, const char *path)
{
	const struct verdict verdict = paths_decide_by_name(node->tree->paths, path, node->record.mode);

	return verdict.access == ACCESS_SHARED && !verdict.protected;
}

/* The staged node becomes the host's file again, which has just been cut to its size. */
static void unstage_node(struct node *node, const struct stat *st)
{
	node_begin_change(node, NULL);
	entry_return_to_host(node->entries);
	batch_node(node->tree, &(struct record){ node->record.id });
	node_drop_descriptors(node);
	node_set_id(node, 0);
	node->writes->sealed = node->writes->saved_length = 0;
	node->access = ACCESS_SHARED;
	node->birth = 0;
	free(take(node->record.origin));
	shared_set_host_state(node, st);
	invalidate_node(node, true);
}

/* Emptying a file and writing to it is how most programs save, so the write takes the truncation to the host.
 */
static int resume_sharing(struct node *node, bool is_database, int64_t command)
{
	auto_free char *path = is_as_emptied(node) ? node_path(node, "") : NULL;
	auto_node struct node *parent = path ? node_pin(node->entries->parent) : NULL;
	struct tree *tree = node->tree;
	struct stat st;

	node->writes->awaits_sharing = false;
	if (!path || !is_at_shared_path(node, path) || !shows_host(parent) ||
	    !database_claim(parent, path_name(path), is_database))
		return 0;

	const struct record cut = { .mode = node->record.mode, .size = node->record.size };
	int r = shared_keep_version(tree, path, true) ?: tree_flush(tree, false);
	if (r < 0)
		return r;
	tree_unlock_for_io(tree, node);
	r = shared_host_truncate(&cut, path, &st);
	tree_lock(tree);
	if (r < 0 || !is_as_emptied(node))
		return r < 0 ? r : -ESTALE;
	journal_shared(tree, OP_TRUNCATE, path, NULL, command);
	unstage_node(node, &st);
	return 0;
}

static int claim_or_copy(struct node *node, bool is_database, int64_t command)
{
	if (node->access != ACCESS_SHARED || !S_ISREG(node->record.mode) || !node->entries)
		return 0;

	auto_node struct node *parent = node_pin(node->entries->parent);
	auto_free char *name = xstrdup(node->entries->name);
	if (database_claim(parent, name, is_database))
		return 0;

	int r = database_take_copy(parent, name, command);
	return r == 0 && node->access == ACCESS_SHARED && !node->gone ? -EBUSY : r;
}

int share_before_use(struct node *node)
{
	return claim_or_copy(node, false, 0);
}

int share_before_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command)
{
	const bool is_database = offset == 0 && starts_like_database(bytes, length);

	command = command == COMMAND_UNKNOWN ? 0 : command;
	/* Who appends, as an agent to its transcript, does not mean to replace what the host has. */
	if (offset < 0 && node->writes)
		node->writes->awaits_sharing = false;
	return node->writes && node->writes->awaits_sharing ? resume_sharing(node, is_database, command)
							    : claim_or_copy(node, is_database, command);
}

static int before_host_write(struct node *node, bool destructive, int64_t command)
{
	auto_free char *path = node->gone ? NULL : node_origin(node);
	if (!path)
		return 0;

	struct shared_path *known = shared_path_get(node->tree, path);
	int r = shared_keep_version(node->tree, path, destructive);
	known->written |= r == 0;
	known->last_writer = command == COMMAND_UNKNOWN ? known->last_writer : command;
	return r;
}

int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command)
{
	struct write_state *writes = node_write_state(node);
	const bool starts_version =
		!writes->write_seq || (writes->write_command != command && command != COMMAND_UNKNOWN);

	int r = tree_admit(node->tree)
			?: before_host_write(node,
					     starts_version && offset >= 0 && offset < node->record.size,
					     command);
	if (r < 0)
		return r;

	const int fd = begin_host_change(node, O_WRONLY | (offset < 0 ? O_APPEND : 0));
	r = end_host_change(node, fd, fd < 0 ? fd : pwrite_all(fd, bytes, length, offset));
	/* As on any disk, nobody will see what is written to a deleted file. */
	if (fd < 0)
		return node->gone ? 0 : fd;
	if (starts_version) {
		node_end_version(node);
		writes->write_seq = journal_shared_node(OP_WRITE, node, command);
		writes->write_command = command;
		writes->write_bytes = writes->write_bytes_saved = 0;
	}
	writes->write_bytes += r < 0 ? 0 : (int64_t)length;
	node_mark_dirty(node);
	return r;
}

bool share_truncates_on_host(struct node *node, off_t size, int64_t command)
{
	auto_free char *path = node->access == ACCESS_SHARED ? node_origin(node) : NULL;
	if (!path)
		return node->access == ACCESS_SHARED;

	/* A program that rewrites a file in place ends by cutting off the rest. */
	const struct shared_path *known = shared_path_get(node->tree, path);
	return node->gone || size >= node->record.size || share_destroys_on_host(node) ||
	       (size && known->written && known->last_writer == command);
}

int share_truncate(struct node *node, off_t size, int64_t command)
{
	int r = before_host_write(node, size < node->record.size, command);
	if (r < 0)
		return r;

	const int fd = begin_host_change(node, O_WRONLY);
	r = end_host_change(node, fd, fd < 0 ? fd : or_errno(ftruncate(fd, size)));
	if (r < 0)
		return r;
	node_end_version(node);
	journal_shared_node(OP_TRUNCATE, node, command);
	return 0;
}

int share_set_attributes(struct node *node, const struct attributes *attributes, int64_t command)
{
	const struct timespec times[] = { attributes->atime, attributes->mtime };
	/* Nothing that the jail shares becomes a program on the host. */
	const mode_t allowed = node->folder ? 0777 : 0666 | (node->record.mode & 0111);
	const int fd = begin_host_change(node, O_RDONLY);

	int r = fd >= 0 && attributes->mode >= 0 ? or_errno(fchmod(fd, attributes->mode & allowed))
						 : MIN(fd, 0);
	r = end_host_change(node, fd, r < 0 ? r : or_errno(futimens(fd, times)));
	if (r == 0)
		journal_shared_node(OP_ATTR, node, command);
	return r;
}

int share_set_xattr(struct node *node, const char *name, const void *value, size_t size, int flags,
		    int64_t command)
{
	const int fd = begin_host_change(node, O_RDONLY);
	int r = fd < 0 ? fd
		       : or_errno(value ? fsetxattr(fd, name, value, size, flags) : fremovexattr(fd, name));

	r = end_host_change(node, fd, r);
	if (r == 0)
		journal_shared_node(OP_ATTR, node, command);
	return r;
}

int share_sync(struct node *node)
{
	node->tree->options.about_to_wait();

	int fd = begin_host_change(node, O_RDONLY);
	int r = fd < 0 ? fd : or_errno(fsync(fd));
	close_fd(&fd);
	tree_lock(node->tree);
	return node->gone ? 0 : r;
}
