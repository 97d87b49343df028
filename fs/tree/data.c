/* The operations that read and change a file's bytes and attributes. */
#include <linux/falloc.h>
#include <sys/param.h>

#include "fs/tree/attributes.h"
#include "fs/tree/batch.h"
#include "fs/tree/committer.h"
#include "fs/tree/copier.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/quota.h"
#include "fs/tree/rules.h"
#include "fs/tree/share.h"
#include "fs/tree/space.h"
#include "lib/store/hostfile.h"
#include "lib/store/overwrite_log.h"

/* What ext4 allows. */
#define FILE_SIZE_LIMIT ((INT64_C(1) << 44) - 4096)
/* Past either, waiting for a commit is cheaper than keeping what is overwritten. */
#define LOGGED_WRITE_LIMIT (64 * 1024L)
#define LOGGED_BATCH_LIMIT (1024 * 1024L)

static ssize_t read_host(struct node *node, void *bytes, size_t length, off_t offset)
{
	auto_release struct open_file *file = NULL;
	int r = node_open_host(node, offset == 0 && (off_t)length >= node->record.size, &file);

	if (r < 0)
		return r;

	const struct host_id checked = node->record.host;
	tree_unlock_for_io(node->tree, node);
	ssize_t got = pread_all(file->fd, bytes, length, offset);
	tree_lock(node->tree);
	return node_recheck_content(node, file->fd, &checked) ?: got;
}

static ssize_t read_stored(struct node *node, void *bytes, size_t length, off_t offset)
{
	struct tree *tree = node->tree;
	bool waited = false;

	length = MIN((off_t)length, MAX(node->record.size - offset, 0));
	for (int64_t done = 0; done < (int64_t)length;) {
		auto_piece struct piece piece = { 0 };

		int r = content_piece(tree->store, &node->record.content, offset + done,
				      (int64_t)length - done, &piece);
		if (r == 0) {
			tree_unlock_for_io(tree, piece.file && piece.file->source ? NULL : node);
			r = piece_read(&piece, (char *)bytes + done);
			tree_lock(tree);
		}
		/* The copier has its own descriptor for a file that the host has replaced, or was done in
		 * time. */
		if (r == -ESTALE && !waited) {
			copier_await(tree);
			waited = true;
			continue;
		}
		if (r < 0)
			return r == -EMFILE ? r : -EIO;
		done += piece.length;
	}
	return (ssize_t)length;
}

ssize_t tree_read(struct node *node, void *bytes, size_t length, off_t offset)
{
	if (node->access == ACCESS_UNREADABLE || node_needs_consent(node))
		return -EACCES;
	if (node->record.flags & RECORD_PRUNED)
		return -EIO;

	int r = share_before_use(node);
	if (r < 0)
		return r;
	for (;;) {
		const int64_t id = node->record.id;
		const bool on_host = node->record.flags & RECORD_ON_HOST;
		ssize_t got = (on_host ? read_host : read_stored)(node, bytes, length, offset);

		/* The first write or a rollback may have come in between. */
		if (id == node->record.id && on_host == !!(node->record.flags & RECORD_ON_HOST))
			return got;
	}
}

bool node_claim_first_read(struct node *node)
{
	bool first = !node->read_noted;

	node->read_noted = true;
	return first;
}

void tree_journal_read(struct node *node, int64_t command)
{
	if (tree_admit(node->tree) < 0 || node->gone)
		return;
	journal_change(OP_READ, node, "", command);
	journal_set_node(node);
}

off_t tree_seek(struct node *node, off_t offset, int whence)
{
	auto_release struct open_file *file = NULL;

	if (whence != SEEK_DATA && whence != SEEK_HOLE)
		return -EINVAL;
	if (!(node->record.flags & RECORD_ON_HOST))
		return content_seek(node->tree->store, &node->record.content, node->record.size, offset,
				    whence);

	int r = node_open_host(node, false, &file);
	if (r < 0)
		return r;
	tree_unlock_for_io(node->tree, node);
	off_t found = lseek(file->fd, offset, whence);
	found = found < 0 ? last_error() : found;
	tree_lock(node->tree);
	return found;
}

static struct draft draft_of(struct node *node)
{
	return (struct draft){ &node->record.content, &node_write_state(node)->sealed };
}

/* Starts a new version of @node under a journal entry, unless it has no name to journal it by. */
static int64_t begin_version(struct node *node, enum op op, struct host_copy *copy, int64_t command)
{
	int64_t seq = node->gone ? 0 : journal_change(op, node, "", command);

	node_begin_change(node, copy);
	if (seq)
		journal_set_node(node);
	return node->gone ? 0 : seq;
}

static bool continues_version(const struct node *node, int64_t command)
{
	const struct write_state *writes = node->writes;

	if (node->gone)
		return !(node->record.flags & RECORD_ON_HOST);
	return writes && writes->write_seq >= node->tree->versions_since &&
	       (command == writes->write_command || command == COMMAND_UNKNOWN);
}

/* Readies @node for a change of its bytes that adds up to @bytes. */
static int begin_write(struct node *node, int64_t bytes, int64_t command)
{
	auto_host_copy struct host_copy copy = { .may_defer = true };

	int r = check_node_writable(node, command);
	if (r == 0)
		r = quota_admit(node->tree, bytes);
	if (r < 0 || continues_version(node, command))
		return r;
	r = git_before_write(node);
	if (r == 0)
		r = node_copy_up(node, true, &copy);
	if (r < 0 || (node->record.flags & RECORD_ON_HOST && !copy.made))
		return r < 0 ? r : -ESTALE;

	struct write_state *writes = node_write_state(node);
	command = command == COMMAND_UNKNOWN ? writes->write_command : command;
	writes->write_seq = begin_version(node, OP_WRITE, &copy, command);
	writes->write_command = command;
	node->tree->space->versions_overwritten += node->record.content.length > 0;
	writes->write_bytes = writes->write_bytes_saved = 0;
	return 0;
}

/* A change where the bytes lie survives a kill at once, and any other only once it is committed. The session
 * must open as a prefix of its history, so behind uncommitted changes an overwrite either waits or, if
 * @may_log, goes through the overwrite log. */
static int begin_write_at(struct node *node, off_t offset, off_t length, int64_t bytes, int64_t command,
			  bool may_log, struct draft *ret)
{
	struct tree *tree = node->tree;
	int r = begin_write(node, bytes, command);

	if (r == 0 && !node->gone && offset < node->writes->saved_length && committer_has_changes(tree) &&
	    (!may_log || length > LOGGED_WRITE_LIMIT ||
	     overwrite_log_size(tree->store) > LOGGED_BATCH_LIMIT) &&
	    content_overwritten(tree->store, draft_of(node), offset, length))
		r = tree_flush(tree, false) ?: begin_write(node, bytes, command);
	if (r < 0)
		return r;
	*ret = draft_of(node);
	if (committer_has_changes(tree) || content_overwritten(tree->store, *ret, offset, length) < length) {
		batch_note_change(tree);
		ret->logged = !node->gone && offset < node->writes->saved_length;
	}
	return 0;
}

/* Without the group's right to execute, the setgid bit grants nothing and stays. */
static uint32_t without_setid(uint32_t mode)
{
	return S_ISDIR(mode) ? mode : mode & ~(S_ISUID | (mode & S_IXGRP ? S_ISGID : 0));
}

static int end_write(struct node *node, int64_t file_before, int result)
{
	struct record *record = &node->record;

	if (node->gone && record->content.file != file_before && record->content.offset == 0)
		node_write_state(node)->scratch = record->content.file;
	node_write_state(node)->blocks_stale = true;
	if (result == 0)
		record->mtime = record->ctime = clock_ns(CLOCK_REALTIME);
	if (result == 0 && record->mode != without_setid(record->mode)) {
		record->mode = without_setid(record->mode);
		invalidate_node(node, true);
	}
	node_mark_dirty(node);
	return space_check(node->tree, result);
}

static int write_bytes(struct node *node, const void *bytes, size_t length, off_t offset, bool append,
		       int64_t command)
{
	struct record *record = &node->record;
	struct draft draft;

	int r = share_before_write(node, bytes, length, append ? -1 : offset, command);
	if (r < 0)
		return r;
	if (node->access == ACCESS_SHARED)
		return share_write(node, bytes, length, append ? -1 : offset, command);
	if (offset > FILE_SIZE_LIMIT - (off_t)length)
		return -EFBIG;

	r = begin_write_at(node, offset, (off_t)length, (int64_t)length, command, true, &draft);
	if (r < 0)
		return r;
	/* The kernel's idea of the end is old if the host or a rollback has just changed the file. */
	if (append && offset != record->size) {
		offset = record->size;
		invalidate_node(node, false);
	}

	const int64_t file = record->content.file;
	r = content_write(node->tree->store, draft, bytes, length, offset);
	if (r == 0) {
		record->size = MAX(record->size, offset + (off_t)length);
		node->writes->write_bytes += (int64_t)length;
	}
	return end_write(node, file, r);
}

int tree_write(struct node *node, const void *bytes, size_t length, off_t offset, bool append,
	       int64_t command)
{
	struct space *space = node->tree->space;
	int r = write_bytes(node, bytes, length, offset, append, command);

	if (r < 0 && command == COMMAND_UNKNOWN) {
		auto_free char *path = node_path(node, "");
		auto_free char *shown = path ? project_show_path(node->tree->project, path) : NULL;

		space->lost_writes++;
		free(space->lost_write);
		space->lost_write =
			xformat("pages written to '%s' through mmap were refused, and are lost: %s",
				shown ?: "a deleted file", strerror(-r));
	}
	return r;
}

/* A later version stores only what is written to it, so space within a file cannot be claimed ahead. */
static int check_room_within(struct node *node, off_t length, int64_t command)
{
	node_count_blocks(node);

	const int64_t holes = MIN(length, node->record.size - node->record.blocks * 512);
	return check_node_writable(node, command) ?: holes > 0 ? quota_admit(node->tree, holes) : 0;
}

int tree_allocate(struct node *node, int mode, off_t offset, off_t length, int64_t command)
{
	const int clears = mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE);
	struct record *record = &node->record;
	struct store *store = node->tree->store;

	if (node->access == ACCESS_SHARED || mode & ~(FALLOC_FL_KEEP_SIZE | clears))
		return -EOPNOTSUPP;
	if (offset > FILE_SIZE_LIMIT - length)
		return -EFBIG;

	if (!clears && offset + length <= record->size)
		return check_room_within(node, length, command);
	if (!clears && offset < record->size) {
		length -= record->size - offset;
		offset = record->size;
	}

	struct draft draft;
	int r = begin_write_at(node, offset, length, clears ? 0 : length, command, false, &draft);
	if (r < 0)
		return r;

	const int64_t file = record->content.file;
	r = (clears ? content_punch : content_reserve)(store, draft, offset, length);
	if (r == 0 && !(mode & FALLOC_FL_KEEP_SIZE))
		record->size = MAX(record->size, offset + length);
	/* Asking for too much does not mean that the disk is full. */
	int noted = end_write(node, file, r == -ENOSPC ? -EFBIG : r);
	return r < 0 ? r : noted;
}

/* Times that change with nothing else need no version of their own. */
static void touch_quietly(struct node *node, bool mtime)
{
	node->record.ctime = clock_ns(CLOCK_REALTIME);
	if (mtime)
		node->record.mtime = node->record.ctime;
	if (node->record.id)
		node_mark_dirty(node);
}

static int stage_truncation(struct node *node, off_t size, int64_t command)
{
	auto_host_copy struct host_copy copy = { .may_defer = true };
	struct record *record = &node->record;

	if (size > FILE_SIZE_LIMIT)
		return -EFBIG;

	int r = check_node_writable(node, command);
	if (r == 0)
		r = size ? quota_admit_entry(node->tree) : quota_admit_removal(node->tree);
	if (r == 0 && record->id && record->size == size && !(record->flags & RECORD_ON_HOST) &&
	    record->mode == without_setid(record->mode)) {
		touch_quietly(node, true);
		return 0;
	}
	if (r == 0)
		r = git_before_write(node);
	if (r == 0)
		r = node_copy_up(node, size > 0, &copy);
	if (r < 0 || (size > 0 && record->flags & RECORD_ON_HOST && !copy.made))
		return r < 0 ? r : -ESTALE;

	begin_version(node, OP_TRUNCATE, &copy, command);
	space_note_dropped(node->tree, &record->content, record->content.length - size);
	/* All that was secret or unasked about it is gone with its bytes. */
	if (record->flags & RECORD_ON_HOST) {
		free(take(record->target));
		node->asked = true;
	}
	record->flags &= ~RECORD_ON_HOST;
	content_cut(draft_of(node), size);
	record->size = size;
	return end_write(node, record->content.file, 0);
}

int tree_truncate(struct node *node, off_t size, int64_t command)
{
	int r = share_before_use(node);
	const bool was_shared = node->access == ACCESS_SHARED;

	if (r < 0 || share_truncates_on_host(node, size, command))
		return r ?: share_truncate(node, size, command);
	r = stage_truncation(node, size, command);
	if (r == 0)
		share_note_emptied(node, was_shared);
	return r;
}

static int64_t time_to_set(struct timespec time, int64_t now, int64_t unchanged)
{
	if (time.tv_nsec == UTIME_OMIT)
		return unchanged;
	return time.tv_nsec == UTIME_NOW ? now : time_to_ns(time);
}

/* Git only means to keep it from being pruned, which is no change of the session's. */
static bool is_hosts_git_object(const struct node *node)
{
	auto_free char *origin = node->record.id ? NULL : node_origin(node);

	return origin && is_git_object(origin, node->record.mode);
}

int tree_set_attributes(struct node *node, const struct attributes *attributes, int64_t command)
{
	auto_host_copy struct host_copy copy = { 0 };
	struct record *record = &node->record;
	const uint32_t mode = attributes->mode >= 0    ? (record->mode & S_IFMT) | attributes->mode
			      : attributes->drop_setid ? without_setid(record->mode)
						       : record->mode;
	const bool sets_mode = mode != record->mode;
	const bool sets_times =
		attributes->atime.tv_nsec != UTIME_OMIT || attributes->mtime.tv_nsec != UTIME_OMIT;

	if (node->access == ACCESS_SHARED)
		return share_set_attributes(node, attributes, command);

	int r = check_node_writable(node, command);
	if (r == 0)
		r = quota_admit_entry(node->tree);
	if (r < 0)
		return r;
	if (!sets_mode && (!sets_times || is_hosts_git_object(node))) {
		touch_quietly(node, sets_times);
		return 0;
	}
	node_copy_up(node, false, &copy);
	begin_version(node, OP_ATTR, &copy, command);
	if (sets_mode && node->folder)
		folder_take_over(node);
	if (sets_mode)
		record->mode = mode;
	record->ctime = clock_ns(CLOCK_REALTIME);
	record->atime = time_to_set(attributes->atime, record->ctime, record->atime);
	record->mtime = time_to_set(attributes->mtime, record->ctime, record->mtime);
	return 0;
}

int tree_sync(struct node *node)
{
	return node->access == ACCESS_SHARED ? share_sync(node) : tree_flush(node->tree, true);
}
