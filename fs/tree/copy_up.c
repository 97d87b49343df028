#include "fs/tree/copy_up.h"

#include <sys/param.h>

#include "fs/tree/copier.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/node.h"
#include "fs/tree/quota.h"
#include "fs/tree/space.h"
#include "lib/store/hostfile.h"

#define LARGE_FILE_BYTES (1024 * 1024L)
/* A write does not wait for the copy of a file that takes more of the disk than this. */
#define DEFER_BYTES (16L * 1024 * 1024)
/* A file that the host keeps writing to is taken as it is in the end. */
#define COPY_TRIES 3

static bool is_scrubbed_or_substituted(const struct node *node)
{
	return node->record.flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED);
}

static int check_unchanged(const struct node *node, int fd)
{
	struct stat st;

	if (is_scrubbed_or_substituted(node))
		return 0;
	if (fstat(fd, &st) < 0)
		return last_error();
	return host_still_holds(node->record.origin, &node->record, &st) ? 0 : -ESTALE;
}

static int reopen_lookup_fd(struct node *node)
{
	auto_release struct open_file *held = files_find(&node->tree->store->files, node_lookup_fd_key(node));
	auto_free char *path = held ? xformat("/proc/self/fd/%d", held->fd) : NULL;
	int fd = path && node->record.flags == RECORD_ON_HOST ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
							      : -1;

	return fd < 0 ? -ESTALE : fd;
}

int node_open_host(struct node *node, bool once, struct open_file **ret)
{
	struct tree *tree = node->tree;
	const int64_t number = node_read_fd_key(node);
	const bool exact = node->record.id;

	if (node->access == ACCESS_UNREADABLE || node_needs_consent(node))
		return -EACCES;
	if ((*ret = files_find(&tree->store->files, number)))
		return exact ? check_unchanged(node, (*ret)->fd) : 0;

	auto_with(record_free) struct record record = record_copy(&node->record);
	auto_free char *path = node_origin(node);
	if (!path)
		return -ESTALE;
	tree_unlock_for_io(tree, node);
	int fd = host_open(path, &record, exact);
	tree_lock(tree);
	if (fd == -ESTALE && !exact)
		fd = reopen_lookup_fd(node);
	if (fd < 0)
		return fd;
	if (once || is_scrubbed_or_substituted(node) || record.host.ino != node->record.host.ino)
		*ret = files_wrap(fd);
	else
		*ret = files_add(&tree->store->files, number, fd, record.size >= LARGE_FILE_BYTES);
	return 0;
}

int node_recheck_content(struct node *node, int fd, const struct host_id *checked)
{
	if (!node->content_checked || node->record.id || is_scrubbed_or_substituted(node))
		return 0;

	auto_free char *path = node_origin(node);
	tree_unlock_for_io(node->tree, node);
	const bool has_token = file_gained_token(path ?: "/", fd, checked);
	tree_lock(node->tree);
	return has_token ? -ESTALE : 0;
}

static void delete_copy(struct host_copy *copy)
{
	if (copy->made && copy->content.file && copy->content.offset == 0)
		content_delete(copy->tree->store, copy->content.file);
	copy->made = false;
	copy->content = (struct content){ 0 };
}

void host_copy_drop(struct host_copy *copy)
{
	delete_copy(copy);
	if (copy->prev)
		DL_DELETE(copy->tree->space->copies, copy);
	copy->prev = NULL;
}

static int copy_large(struct node *node, int fd, int64_t size, struct content *ret)
{
	struct tree *tree = node->tree;
	auto_release struct open_file *file = NULL;

	int r = content_create(tree->store, &file);
	if (r < 0)
		return r;
	*ret = (struct content){ file->number, 0, size };
	tree_unlock_for_io(tree, size > LARGE_FILE_BYTES ? NULL : node);
	r = copy_range(fd, 0, file->fd, 0, size);
	tree_lock(tree);
	if (r == 0)
		r = content_filled(tree->store, file, size, ret);
	if (r < 0)
		content_delete(tree->store, file->number);
	return r;
}

static int copy_later(struct node *node, int fd, int64_t size, struct content *ret)
{
	struct tree *tree = node->tree;
	auto_free char *path = node_origin(node);
	auto_close int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct copy_source *source;

	if (own_fd < 0 || !path || content_add_at_once(tree->store, fd, path, size, ret, &source) < 0)
		return copy_large(node, fd, size, ret);
	if (!source)
		return 0;
	space_measure(tree);
	if (source->bytes > tree->space->available) {
		content_delete(tree->store, source->number);
		free(source);
		return -ENOSPC;
	}
	copier_add(tree, source, take_fd(&own_fd));
	return 0;
}

static int copy_small(struct node *node, int fd, int64_t size, struct content *ret)
{
	auto_free char *bytes = xalloc(size);

	tree_unlock_for_io(node->tree, node);
	ssize_t got = pread_all(fd, bytes, size, 0);
	tree_lock(node->tree);
	return got < 0 ? (int)got : content_add_bytes(node->tree->store, bytes, size, ret);
}

/* The kernel may not have heard of the host's latest write yet. */
static int take_host_state(struct node *node, int fd)
{
	struct record *record = &node->record;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return last_error();
	if (record->id)
		return 0;
	if (record->size != st.st_size ||
	    (!is_scrubbed_or_substituted(node) && record->mtime != time_to_ns(st.st_mtim)))
		invalidate_node(node, false);
	record->size = st.st_size;
	if (!is_scrubbed_or_substituted(node)) {
		record->host = host_id_from_stat(&st);
		record->mtime = record->host.mtime;
	}
	return 0;
}

static int copy_once(struct node *node, struct host_copy *ret)
{
	auto_release struct open_file *file = NULL;
	struct tree *tree = node->tree;

	int r = node_open_host(node, true, &file);
	if (r < 0 || !(node->record.flags & RECORD_ON_HOST))
		return r;

	const struct host_id checked = node->record.host;
	r = node_recheck_content(node, file->fd, &checked) ?: take_host_state(node, file->fd);

	const struct host_id copied = node->record.host;
	const int64_t size = node->record.size;
	if (r == 0 && ret->may_defer && MIN(size, node->record.blocks * 512) > DEFER_BYTES &&
	    !is_scrubbed_or_substituted(node))
		r = copy_later(node, file->fd, size, &ret->content);
	else if (r == 0)
		r = (size > CONTENT_SMALL ? copy_large : copy_small)(node, file->fd, size, &ret->content);
	if (r < 0)
		return space_check(tree, r);
	ret->made = true;
	ret->host = copied;
	if (node_recheck_content(node, file->fd, &checked) < 0)
		return -ESTALE;
	return check_unchanged(node, file->fd) < 0 || !host_id_same_content(&copied, &node->record.host)
		       ? -EAGAIN
		       : 0;
}

static bool is_worth_keeping(const struct node *node)
{
	auto_free char *path = node->record.id ? NULL : node_origin(node);

	return path && base_is_worth_copying(node->tree->paths, path, &node->record);
}

int node_copy_up(struct node *node, bool needed, struct host_copy *ret)
{
	int r = -EAGAIN;

	ret->tree = node->tree;
	if (!S_ISREG(node->record.mode) || !(node->record.flags & RECORD_ON_HOST) ||
	    (!needed && !is_worth_keeping(node)))
		return 0;
	if (!ret->prev)
		DL_APPEND(node->tree->space->copies, ret);
	for (int tries = 0; r == -EAGAIN && tries < COPY_TRIES; tries++) {
		delete_copy(ret);
		r = quota_admit(node->tree, MIN(node->record.size, node->record.blocks * 512));
		if (r == 0)
			r = copy_once(node, ret);
	}
	if (r == -EAGAIN && !node->record.id)
		r = 0;
	if (r < 0 || !(node->record.flags & RECORD_ON_HOST))
		host_copy_drop(ret);
	/* Deleting must work on a full disk, and on a file that cannot be read. */
	if (!needed)
		return 0;
	return r == -EAGAIN ? -ESTALE : r;
}
