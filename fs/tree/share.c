#include "fs/tree/share.h"

#include <sys/xattr.h>

#include <sys/param.h>

#include "fs/tree/batch.h"
#include "fs/tree/committer.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/folder.h"
#include "fs/tree/git.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/lookup.h"
#include "fs/tree/shared_database.h"
#include "fs/tree/shared_host.h"
#include "fs/tree/shared_paths.h"
#include "lib/session/shared_versions.h"

#define SHARED_RULE "shared"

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

/* Keeps what a change to the host's @path is about to alter: the version from before the run, and if
 * @destructive the present one. Releases the lock. */
static int keep_version(struct tree *tree, const char *path, bool destructive)
{
	struct shared_path *known = shared_path_get(tree, path);
	const bool is_first = !known->kept && !known->made;

	if (!is_first && !destructive)
		return 0;
	tree_unlock_for_io(tree, NULL);
	int r = is_first ? shared_keep_before_run(tree->store->session, path)
			 : shared_keep_latest(tree->project, path, SHARED_SIZE_LIMIT);
	tree_lock(tree);
	known->kept |= r == 0;
	return r;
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

/* A folder that the session has deleted and made again does not show the host's files. */
static bool shows_host(const struct node *folder)
{
	auto_free char *host_path = folder_host_path(folder);
	auto_free char *path = node_path(folder, "");

	return host_path && path && streq(host_path, path);
}

static bool is_bound(const struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);

	return entry && entry->binding.node != BINDING_NONE;
}

bool share_takes_name(struct node *parent, const char *name)
{
	return shows_host(parent) && folder_load(parent) == 0 && database_claim(parent, name, false);
}

bool share_makes_on_host(struct node *parent, const char *name)
{
	return share_takes_name(parent, name) && !is_bound(parent, name);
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
	int r = S_ISREG(mode) ? keep_version(node->tree, path, true) : 0;
	if (r < 0)
		return r;

	tree_unlock_for_io(node->tree, node);
	r = shared_host_remove(path, mode);
	tree_lock(node->tree);
	database_release(node->tree, path);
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

/* The kernel holds back write() during a rename, but not a mapped page. If one came, the copy is made again.
 */
static int publish(struct node *node, const char *path, struct stat *ret)
{
	for (;;) {
		auto_with(record_free) struct record record = record_copy(&node->record);

		if (!record.origin)
			record.origin = node_origin(node);
		tree_unlock_for_io(node->tree, NULL);
		int r = shared_host_replace(node->tree, &record, path, ret);
		tree_lock(node->tree);
		if (r < 0 || !node->record.id || node->record.ctime == record.ctime)
			return r;
	}
}

/* Takes back the staged deletion or replacement of a name, whose file on the host has just been replaced. */
static void unstage_name(struct node *parent, const char *name, struct node *old)
{
	struct entry *entry = entry_find(parent, name);

	if (entry && old && old->record.id && entry->node == old)
		entry_unlink(entry, NULL);
	if (is_bound(parent, name))
		entry_return_to_host(entry_find(parent, name));
}

static void arrive_shared(const struct share_move *move, const char *to)
{
	unstage_name(move->new_parent, move->new_name, move->old);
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
	database_release(move->node->tree, to);
}

/* Keeps what the new name has, and notes whether all that will be there is this run's. */
static int prepare_arrival(const struct share_move *move, const char *to)
{
	struct tree *tree = move->node->tree;
	struct shared_path *known = shared_path_get(tree, to);
	const bool is_bound_now = is_bound(move->new_parent, move->new_name);
	const bool was_free = known->made || (!move->old && !is_bound_now);

	int r = keep_version(tree, to, true);
	known->made = was_free && (move->node->access != ACCESS_SHARED || share_destroys_on_host(move->node));
	return r == 0 && is_bound_now ? tree_flush(tree, false) : r;
}

static int move_within_shared(const struct share_move *move, const char *from, const char *to)
{
	struct tree *tree = move->node->tree;
	int r = keep_version(tree, from, false) ?: prepare_arrival(move, to);
	if (r < 0)
		return r;

	tree_unlock_for_io(tree, move->node);
	r = shared_host_rename(from, to);
	tree_lock(tree);
	if (r < 0)
		return r;
	journal_shared(tree, OP_RENAME, to, from, move->command);
	drop_name(move->parent, move->name, move->node);
	database_release(tree, from);
	arrive_shared(move, to);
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

	int r = prepare_arrival(move, to);
	if (r == 0)
		r = entry_of(move->parent, move->name, node) ? publish(node, to, &st) : -ESTALE;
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
	arrive_shared(move, to);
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
	if (!from || !to || !S_ISREG(move->node->record.mode))
		return -EXDEV;
	if (!to_shared)
		return move_out_of_shared(move, from, to);
	return (move->node->access == ACCESS_SHARED ? move_within_shared : move_into_shared)(move, from, to);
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
	set_host_state(node, st);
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
	int r = keep_version(tree, path, true) ?: tree_flush(tree, false);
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
	int r = keep_version(node->tree, path, destructive);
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
