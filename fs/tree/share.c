#include "fs/tree/share.h"

#include <sys/param.h>

#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/lookup.h"
#include "lib/session/shared_versions.h"

#define SHARED_RULE "shared"
#define COPY_BYTES (256 * 1024L)

static int64_t journal_shared(struct tree *tree, enum op op, const char *path, const char *from,
			      int64_t command)
{
	return tree_journal(
		tree,
		&(struct journal_entry){
			.op = op, .command = command, .path = path, .from = from, .rule = SHARED_RULE });
}

static int64_t journal_shared_node(enum op op, struct node *node, int64_t command)
{
	auto_free char *path = node_path(node, "");

	return journal_shared(node->tree, op, path, NULL, command);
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

static int make_on_host(const char *path, mode_t mode)
{
	auto_close int folder = make_parent(path);

	if (folder < 0)
		return folder;
	/* The owner keeps the right to write, which here is checked at each write and not once at opening. */
	return or_errno(S_ISDIR(mode) ? mkdirat(folder, path_name(path), mode & 0777)
				      : mknodat(folder, path_name(path), S_IFREG | (mode & 0666) | 0600, 0));
}

static int remove_on_host(const struct project *project, const char *path, mode_t mode)
{
	auto_close int folder = open_parent(path);
	int r = folder >= 0 && S_ISREG(mode) ? shared_keep(project, path) : MIN(folder, 0);

	return r < 0 ? r : or_errno(unlinkat(folder, path_name(path), S_ISDIR(mode) ? AT_REMOVEDIR : 0));
}

static int rename_on_host(const struct project *project, const char *from, const char *to)
{
	auto_close int to_folder = make_parent(to);
	int r = to_folder < 0 ? to_folder : shared_keep(project, to);
	auto_close int folder = r < 0 ? r : open_parent(from);

	return folder < 0 ? folder : or_errno(renameat(folder, path_name(from), to_folder, path_name(to)));
}

/* Releases the lock and opens the host's file. If @destructive, its content is kept first.
 * The lock is released even if this fails. */
static int begin_host_change(struct node *node, int flags, bool destructive)
{
	auto_free char *path = node->gone ? NULL : node_origin(node);
	const int64_t ino = node->record.host.ino;
	struct stat st;

	tree_unlock_for_io(node->tree, node);
	auto_close int fd = path ? open_without_links(path, flags | O_NONBLOCK | O_NOCTTY) : -ESTALE;
	int r = fd < 0 ? fd : or_errno(fstat(fd, &st));
	if (r == 0 && (int64_t)st.st_ino != ino)
		r = -ESTALE;
	if (r == 0 && destructive && S_ISREG(st.st_mode))
		r = shared_keep(node->tree->project, path);
	return r < 0 ? r : take_fd(&fd);
}

static void set_host_state(struct node *node, const struct stat *st)
{
	struct record record = record_from_stat(st);

	record.id = node->record.id;
	record.origin = take(node->record.origin);
	node_replace_record(node, &record);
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
		set_host_state(node, &st);
	return result;
}

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret)
{
	auto_free char *path = node_path(parent, name);

	if (!path || (!S_ISREG(mode) && !S_ISDIR(mode)))
		return path ? -EPERM : -ENOENT;
	tree_unlock_for_io(parent->tree, parent);
	int r = make_on_host(path, mode);
	tree_lock(parent->tree);
	if (r < 0)
		return r;
	journal_shared(parent->tree, S_ISDIR(mode) ? OP_MKDIR : OP_CREATE, path, NULL, command);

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

static int remove_shared(struct node *node, const char *path)
{
	const mode_t mode = node->record.mode;

	tree_unlock_for_io(node->tree, node);
	int r = remove_on_host(node->tree->project, path, mode);
	tree_lock(node->tree);
	return r;
}

int share_remove(struct node *parent, const char *name, struct node *node, int64_t command)
{
	auto_free char *path = node_path(parent, name);
	int r = path ? remove_shared(node, path) : -ENOENT;

	if (r < 0)
		return r;
	journal_shared(node->tree, node->folder ? OP_RMDIR : OP_DELETE, path, NULL, command);
	drop_name(parent, name, node);
	node_set_gone(node);
	return 0;
}

/* Copies a staged file's bytes to @fd. Called without the lock, which it takes to read from the store. */
static int copy_to_host(struct tree *tree, const struct record *record, int fd)
{
	auto_free char *bytes = xresize(NULL, COPY_BYTES, 1);
	ssize_t got = 0;

	if (record->flags & RECORD_ON_HOST)
		return record_write_to(tree->store, record, fd);
	for (off_t at = 0; got >= 0 && at < record->size; at += COPY_BYTES) {
		tree_lock(tree);
		got = record_pread(tree->store, record, bytes, COPY_BYTES, at);
		tree_unlock(&tree);
		got = got < 0 ? got : pwrite_all(fd, bytes, got, at);
	}
	return (int)got;
}

/* Puts a staged file's bytes at the host's @path in one step, and describes the result. Without the lock. */
static int replace_on_host(struct tree *tree, const struct record *record, const char *path, struct stat *ret)
{
	auto_free char *temporary = xformat(".cowl-%d-%d", getpid(), gettid());
	auto_close int folder = make_parent(path);

	int r = folder < 0 ? folder : shared_keep(tree->project, path);
	auto_close int fd = r < 0 ? r
				  : open_beneath(folder, temporary, O_RDWR | O_CREAT | O_EXCL,
						 (record->mode & 0666) | 0600);
	r = fd < 0 ? fd : copy_to_host(tree, record, fd);
	if (r == 0)
		r = or_errno(fsync(fd));
	if (r == 0)
		r = or_errno(renameat(folder, temporary, folder, path_name(path)));
	if (r < 0 && fd >= 0)
		unlinkat(folder, temporary, 0);
	return r < 0 ? r : or_errno(fstat(fd, ret));
}

/* The kernel holds back write() during a rename, but not a mapped page. If one came, the copy is made again.
 */
static int publish(struct node *node, const char *path, struct stat *ret)
{
	for (;;) {
		auto_with(record_free) struct record record = record_copy(&node->record);

		if (!record.origin)
			record.origin = node_origin(node);
		tree_unlock_for_io(node->tree, NULL);
		int r = replace_on_host(node->tree, &record, path, ret);
		tree_lock(node->tree);
		if (r < 0 || !node->record.id || node->record.ctime == record.ctime)
			return r;
	}
}

static void arrive_shared(const struct share_move *move)
{
	if (move->old) {
		drop_name(move->new_parent, move->new_name, move->old);
		node_set_gone(move->old);
	}
	/* The event for the old name may have been followed already. */
	node_set_named(move->node);
	move->node->birth = 0;
	move->node->access = ACCESS_SHARED;
	move->new_parent->folder->changes++;
	free(take(move->node->record.origin));
	entry_set_node(entry_get(move->new_parent, move->new_name), move->node);
}

static int move_within_shared(const struct share_move *move, const char *from, const char *to)
{
	struct tree *tree = move->node->tree;

	tree_unlock_for_io(tree, move->node);
	int r = rename_on_host(tree->project, from, to);
	tree_lock(tree);
	if (r < 0)
		return r;
	journal_shared(tree, OP_RENAME, to, from, move->command);
	drop_name(move->parent, move->name, move->node);
	arrive_shared(move);
	return 0;
}

/* The staged file is deleted, and its node, which the kernel moves to the new name, becomes the host's. */
static int move_into_shared(const struct share_move *move, const char *from, const char *to)
{
	struct node *node = move->node;
	struct stat st;

	if (node->record.nlink > 1 || node->record.flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED) ||
	    node_needs_consent(node))
		return -EXDEV;

	int r = entry_of(move->parent, move->name, node) ? publish(node, to, &st) : -ESTALE;
	if (r < 0)
		return r;
	journal_shared(node->tree, OP_RENAME, to, from, move->command);

	struct entry *entry = entry_of(move->parent, move->name, node);
	if (!entry)
		return -ESTALE;
	entry_unlink(entry, NULL);
	folder_touch(move->parent, 0);
	if (node->record.id)
		batch_node(node->tree, &(struct record){ node->record.id });
	node->writes->deleted = false;
	node_set_id(node, 0);
	arrive_shared(move);
	invalidate_node(node, true);
	set_host_state(node, &st);
	return 0;
}

/* The node takes its bytes into the store and becomes a file that the session made. */
static int move_out_of_shared(const struct share_move *move, const char *from, const char *to)
{
	auto_host_copy struct host_copy copy = { 0 };
	auto_host_copy struct host_copy replaced = { 0 };
	struct node *node = move->node;

	int r = node_copy_up(node, true, &copy);
	if (r == 0 && move->old)
		r = node_copy_up(move->old, false, &replaced);
	if (r == 0 && (!copy.made || (move->old && !entry_of(move->new_parent, move->new_name, move->old))))
		r = -ESTALE;
	if (r == 0)
		r = remove_shared(node, from);
	if (r < 0)
		return r;
	journal_shared(node->tree, OP_RENAME, to, from, move->command);
	drop_name(move->parent, move->name, node);
	if (move->old && entry_of(move->new_parent, move->new_name, move->old))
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
		return move_out_of_shared(move, from, to);
	return (move->node->access == ACCESS_SHARED ? move_within_shared : move_into_shared)(move, from, to);
}

int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command)
{
	struct write_state *writes = node_write_state(node);
	int r = tree_admit(node->tree);
	if (r < 0)
		return r;

	const bool starts_version =
		!writes->write_seq || (writes->write_command != command && command != COMMAND_UNKNOWN);
	const int fd = begin_host_change(node, O_WRONLY | (offset < 0 ? O_APPEND : 0),
					 starts_version && offset >= 0 && offset < node->record.size);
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

int share_truncate(struct node *node, off_t size, int64_t command)
{
	const int fd = begin_host_change(node, O_WRONLY, true);
	int r = end_host_change(node, fd, fd < 0 ? fd : or_errno(ftruncate(fd, size)));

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
	const int fd = begin_host_change(node, O_RDONLY, false);

	int r = fd >= 0 && attributes->mode >= 0 ? or_errno(fchmod(fd, attributes->mode & allowed))
						 : MIN(fd, 0);
	r = end_host_change(node, fd, r < 0 ? r : or_errno(futimens(fd, times)));
	if (r == 0)
		journal_shared_node(OP_ATTR, node, command);
	return r;
}

int share_sync(struct node *node)
{
	node->tree->options.about_to_wait();

	int fd = begin_host_change(node, O_RDONLY, false);
	int r = fd < 0 ? fd : or_errno(fsync(fd));
	close_fd(&fd);
	tree_lock(node->tree);
	return node->gone ? 0 : r;
}
