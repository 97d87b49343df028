#include "fs/tree/share.h"

#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/lookup.h"
#include "lib/session/shared_versions.h"

#define SHARED_RULE "shared"

static int64_t journal_shared(enum op op, struct node *node, const char *name, const char *from,
			      int64_t command)
{
	auto_free char *path = node_path(node, name);

	return tree_journal(
		node->tree,
		&(struct journal_entry){
			.op = op, .command = command, .path = path, .from = from, .rule = SHARED_RULE });
}

static int open_parent(const char *path)
{
	auto_free char *folder = path_parent(path);

	return open_without_links(folder, O_RDONLY | O_DIRECTORY);
}

/* A first login is written into a folder that so far only the session has. */
static int make_parent(const char *path)
{
	int fd = open_parent(path);
	if (fd != -ENOENT)
		return fd;

	auto_free char *folder = path_parent(path);
	auto_close int above = make_parent(folder);
	if (above < 0)
		return above;
	return mkdirat(above, path_name(folder), 0700) < 0 && errno != EEXIST ? last_error()
									      : open_parent(path);
}

static int open_shared(struct node *node, int flags)
{
	auto_free char *path = node->gone ? NULL : node_origin(node);
	auto_close int fd = path ? open_without_links(path, flags | O_NONBLOCK | O_NOCTTY) : -ESTALE;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return fd < 0 ? fd : last_error();
	return (int64_t)st.st_ino == node->record.host.ino ? take_fd(&fd) : -ESTALE;
}

static int keep_previous(struct node *node)
{
	auto_free char *path = node_origin(node);

	return path && S_ISREG(node->record.mode) ? shared_keep(node->tree->project, path) : 0;
}

/* So that the watch finds nothing new in the jail's own change. */
static int follow_own_change(struct node *node, int fd, int result)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return result < 0 ? result : last_error();

	struct record record = record_from_stat(&st);
	record.id = node->record.id;
	record.origin = take(node->record.origin);
	node_replace_record(node, &record);
	return result;
}

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret)
{
	auto_free char *path = node_path(parent, name);

	if (!S_ISREG(mode) && !S_ISDIR(mode))
		return -EPERM;

	auto_close int folder = path ? make_parent(path) : -ENOENT;
	if (folder < 0)
		return folder;
	/* The owner keeps the right to write, which here is checked at each write and not once at opening. */
	int r = or_errno(S_ISDIR(mode) ? mkdirat(folder, name, mode & 0777)
				       : mknodat(folder, name, S_IFREG | (mode & 0666) | 0600, 0));
	if (r < 0)
		return r;
	journal_shared(S_ISDIR(mode) ? OP_MKDIR : OP_CREATE, parent, name, NULL, command);

	/* An earlier run may have deleted the name while it was not shared. */
	struct entry *entry = entry_find(parent, name);
	if (entry && entry->binding.node == BINDING_DELETED) {
		entry->binding.covers = false;
		entry_bind(entry, NULL);
	}
	return tree_resolve(parent, name, -1, ret);
}

static void drop_name(struct node *parent, const char *name, struct node *node)
{
	struct entry *entry = entry_find(parent, name);

	parent->folder->changes++;
	if (entry && entry->node == node)
		entry_set_node(entry, NULL);
}

int share_remove(struct node *parent, const char *name, struct node *node, int64_t command)
{
	auto_free char *path = node_path(parent, name);
	auto_close int folder = path ? open_parent(path) : -ENOENT;

	int r = folder < 0 ? folder : keep_previous(node);
	if (r == 0)
		r = or_errno(unlinkat(folder, name, node->folder ? AT_REMOVEDIR : 0));
	if (r < 0)
		return r;
	journal_shared(node->folder ? OP_RMDIR : OP_DELETE, parent, name, NULL, command);
	drop_name(parent, name, node);
	node_set_gone(node);
	return 0;
}

/* Puts a staged file's bytes under @name in the host's @folder, in one step. Returns a descriptor for them.
 */
static int publish(struct node *node, int folder, const char *name)
{
	auto_free char *temporary = xformat(".cowl-%d-%d", getpid(), gettid());
	auto_with(record_free) struct record record = record_copy(&node->record);

	if (!record.origin)
		record.origin = node_origin(node);
	if (record.flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED) || node_needs_consent(node))
		return -EXDEV;

	auto_close int fd =
		open_beneath(folder, temporary, O_RDWR | O_CREAT | O_EXCL, (record.mode & 0666) | 0600);
	int r = fd < 0 ? fd : record_write_to(node->tree->store, &record, fd);
	if (r == 0)
		r = or_errno(fsync(fd));
	if (r == 0)
		r = or_errno(renameat(folder, temporary, folder, name));
	if (r < 0 && fd >= 0)
		unlinkat(folder, temporary, 0);
	return r < 0 ? r : take_fd(&fd);
}

static void arrive_shared(const struct share_move *move)
{
	if (move->old) {
		drop_name(move->new_parent, move->new_name, move->old);
		node_set_gone(move->old);
	}
	move->node->birth = 0;
	move->node->access = ACCESS_SHARED;
	move->new_parent->folder->changes++;
	free(take(move->node->record.origin));
	entry_set_node(entry_get(move->new_parent, move->new_name), move->node);
}

static int move_within_shared(const struct share_move *move, const char *from, int to_folder)
{
	auto_close int folder = open_parent(from);
	int r = folder < 0 ? folder : or_errno(renameat(folder, move->name, to_folder, move->new_name));

	if (r < 0)
		return r;
	journal_shared(OP_RENAME, move->new_parent, move->new_name, from, move->command);
	drop_name(move->parent, move->name, move->node);
	arrive_shared(move);
	return 0;
}

/* The staged file is deleted, and its node, which the kernel moves to the new name, becomes the host's. */
static int move_into_shared(const struct share_move *move, const char *from, int to_folder)
{
	struct node *node = move->node;
	struct entry *entry = entry_of(move->parent, move->name, node);

	if (!entry || node->record.nlink > 1)
		return entry ? -EXDEV : -ESTALE;

	auto_close int fd = publish(node, to_folder, move->new_name);
	if (fd < 0)
		return fd;
	journal_shared(OP_RENAME, move->new_parent, move->new_name, from, move->command);
	entry_unlink(entry, NULL);
	folder_touch(move->parent, 0);
	if (node->record.id)
		batch_node(node->tree, &(struct record){ node->record.id });
	node->writes->deleted = false;
	node_set_named(node);
	node_set_id(node, 0);
	arrive_shared(move);
	invalidate_node(node, true);
	return follow_own_change(node, fd, 0);
}

/* The node takes its bytes into the store and becomes a file that the session made. */
static int move_out_of_shared(const struct share_move *move, const char *from)
{
	auto_host_copy struct host_copy copy = { 0 };
	auto_host_copy struct host_copy replaced = { 0 };
	auto_close int folder = open_parent(from);
	struct node *node = move->node;

	int r = folder < 0 ? folder : node_copy_up(node, true, &copy);
	if (r == 0 && move->old)
		r = node_copy_up(move->old, false, &replaced);
	if (r == 0 && (!copy.made || (move->old && !entry_of(move->new_parent, move->new_name, move->old))))
		r = -ESTALE;
	if (r == 0)
		r = keep_previous(node);
	if (r == 0)
		r = or_errno(unlinkat(folder, move->name, 0));
	if (r < 0)
		return r;

	journal_shared(OP_RENAME, move->new_parent, move->new_name, from, move->command);
	drop_name(move->parent, move->name, node);
	if (move->old)
		entry_unlink(entry_find(move->new_parent, move->new_name), &replaced);

	struct record own = node->record;
	own.flags = 0;
	own.nlink = 1;
	own.content = copy.content;
	own.host = (struct host_id){ 0 };
	own.origin = own.target = NULL;
	copy.made = false;
	node_replace_record(node, &own);
	node_set_named(node);
	node->access = ACCESS_STAGED;
	node_write_state(node)->sealed = own.content.length;
	node_store_new(node);
	folder_add_name(move->new_parent, move->new_name, node);
	git_note_name(move->new_parent, move->new_name, true);
	return 0;
}

int share_rename(const struct share_move *move, bool to_shared)
{
	auto_free char *from = node_path(move->parent, move->name);
	auto_free char *to = node_path(move->new_parent, move->new_name);

	/* mv then copies, file by file. */
	if (!from || !to || !S_ISREG(move->node->record.mode) ||
	    (to_shared && move->old && move->old->record.id))
		return -EXDEV;
	if (!to_shared)
		return move_out_of_shared(move, from);

	auto_close int folder = make_parent(to);
	int r = folder < 0 ? folder : shared_keep(move->node->tree->project, to);
	if (r < 0)
		return r;
	return (move->node->access == ACCESS_SHARED ? move_within_shared : move_into_shared)(move, from,
											     folder);
}

int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command)
{
	auto_close int fd = open_shared(node, O_WRONLY | (offset < 0 ? O_APPEND : 0));
	struct write_state *writes = node_write_state(node);
	int r = fd < 0 ? fd : tree_admit(node->tree);

	/* As on any disk, nobody will see what is written to a deleted file. */
	if (node->gone)
		return 0;
	if (r == 0 &&
	    (!writes->write_seq || (writes->write_command != command && command != COMMAND_UNKNOWN))) {
		node_end_version(node);
		writes->write_seq = journal_shared(OP_WRITE, node, "", NULL, command);
		writes->write_command = command;
		writes->write_bytes = writes->write_bytes_saved = 0;
		r = offset >= 0 && offset < node->record.size ? keep_previous(node) : 0;
	}
	if (r == 0)
		r = pwrite_all(fd, bytes, length, offset);
	if (r < 0)
		return r;
	writes->write_bytes += (int64_t)length;
	node_mark_dirty(node);
	return follow_own_change(node, fd, 0);
}

int share_truncate(struct node *node, off_t size, int64_t command)
{
	auto_close int fd = open_shared(node, O_WRONLY);
	int r = fd < 0 ? fd : keep_previous(node);

	if (r < 0)
		return r;
	node_end_version(node);
	journal_shared(OP_TRUNCATE, node, "", NULL, command);
	return follow_own_change(node, fd, or_errno(ftruncate(fd, size)));
}

int share_set_attributes(struct node *node, const struct attributes *attributes, int64_t command)
{
	const struct timespec times[] = { attributes->atime, attributes->mtime };
	auto_close int fd = open_shared(node, O_RDONLY);
	/* Nothing that the jail shares becomes a program on the host. */
	const mode_t allowed = node->folder ? 0777 : 0666 | (node->record.mode & 0111);

	if (fd < 0)
		return fd;

	int r = attributes->mode >= 0 ? or_errno(fchmod(fd, attributes->mode & allowed)) : 0;
	if (r == 0)
		r = or_errno(futimens(fd, times));
	if (r == 0)
		journal_shared(OP_ATTR, node, "", NULL, command);
	return follow_own_change(node, fd, r);
}

int share_sync(struct node *node)
{
	auto_close int fd = open_shared(node, O_RDONLY);

	if (fd < 0)
		return node->gone ? 0 : fd;
	tree_unlock_for_io(node->tree, NULL);
	int r = or_errno(fsync(fd));
	tree_lock(node->tree);
	return r;
}
