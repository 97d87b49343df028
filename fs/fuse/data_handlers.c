/* The FUSE requests for a file's bytes. */
#include "fs/fuse/consent.h"
#include "fs/fuse/request.h"
#include "lib/base/clock.h"

#define PARALLEL_LASTS_NS (100 * NS_PER_MS)

/* With the tree's lock, at each first read. Whether two threads have lately taken turns. */
static bool reads_are_parallel(pid_t thread)
{
	static pid_t last, before_last;
	static int64_t until;
	const int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (thread == before_last)
		until = now + PARALLEL_LASTS_NS;
	if (thread != last) {
		before_last = last;
		last = thread;
	}
	return now < until;
}

/* The kernel keeps what it has read, so only a file's first reader is ever seen. */
static void note_first_read(fuse_req_t request, struct node *node)
{
	struct tree *tree = tree_of(request);

	tree_unlock(&tree);
	int64_t command = author(request, ACTIVITY_OPENING);
	tree_lock(tree);
	if (!tree_is_past_limit(tree))
		tree_journal_read(node, command);

	auto_free char *searched = folder_if_searched(node);
	/* Several threads keep the daemon busy by themselves, and reading ahead would only slow them. */
	if (!reads_are_parallel(fuse_req_ctx(request)->pid) && searched)
		warmer_follow_search(searched);
}

void on_read(fuse_req_t request, fuse_ino_t number, size_t length, off_t offset, struct fuse_file_info *file)
{
	auto_free void *bytes = xresize(NULL, length, 1);
	struct node *node = node_of(request, number);
	struct tree *tree = tree_lock(tree_of(request));

	/* The jail may have put another file under a name that was chosen for reading ahead. */
	ssize_t got = !is_own(request) ? obtain_consent(server_of(request), node, fuse_req_ctx(request)->pid)
		      : node_is_read_ahead(node) ? 0
						 : -EACCES;
	if (got == 0)
		got = tree_read(node, bytes, length, offset);
	if (got >= 0 && !is_own(request) && node_claim_first_read(node))
		note_first_read(request, node);
	node_set_distrusted(node, true);
	tree_unlock(&tree);
	if (got < 0)
		reply_status(request, (int)got);
	else
		fuse_reply_buf(request, bytes, got);
}

void on_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t length, off_t offset,
	      struct fuse_file_info *file)
{
	/* A mapped page is written by whoever happens to flush it. */
	int64_t command = file->writepage ? COMMAND_UNKNOWN : author(request, ACTIVITY_WORKING);
	struct node *node = node_of(request, number);
	struct tree *tree = tree_lock(tree_of(request));

	int r = obtain_consent(server_of(request), node, fuse_req_ctx(request)->pid);
	if (r == 0)
		r = tree_write(node, bytes, length, offset, !file->writepage && file->flags & O_APPEND,
			       command);
	tree_unlock(&tree);
	if (r < 0)
		reply_status(request, r);
	else
		fuse_reply_write(request, length);
}

void on_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset, off_t length,
		  struct fuse_file_info *file)
{
	int64_t command = author(request, ACTIVITY_WORKING);
	with_lock(tree_of(request));

	int r = obtain_consent(server_of(request), node_of(request, number), fuse_req_ctx(request)->pid);
	reply_status(request,
		     r < 0 ? r : tree_allocate(node_of(request, number), mode, offset, length, command));
}

void on_lseek(fuse_req_t request, fuse_ino_t number, off_t offset, int whence, struct fuse_file_info *file)
{
	with_lock(tree_of(request));
	off_t found =
		obtain_consent(server_of(request), node_of(request, number), fuse_req_ctx(request)->pid);

	if (found == 0)
		found = tree_seek(node_of(request, number), offset, whence);
	if (found < 0)
		reply_status(request, (int)found);
	else
		fuse_reply_lseek(request, found);
}

void on_fsync(fuse_req_t request, fuse_ino_t number, int data_only, struct fuse_file_info *file)
{
	with_lock(tree_of(request));

	reply_status(request, tree_sync(node_of(request, number)));
}
