/* The two threads that keep the kernel's caches true, since those never time out. One passes the host's
 * inotify events to the tree, and the other tells the kernel what the tree has found outdated. main.c starts
 * them. */
#include <linux/fuse.h>
#include <poll.h>
#include <sys/uio.h>

#include "fs/fuse/server.h"

/* Linux has it from 6.18 on, and libfuse 3.14 lacks it. */
#define NOTIFY_PRUNE 9

void *follow_host_thread(void *argument)
{
	struct server *server = argument;
	struct pollfd events[] = { { server->stop_fd, POLLIN },
				   { tree_host_events_fd(server->tree), POLLIN } };

	while (poll(events, countof(events), -1) < 0 || !events[0].revents)
		tree_follow_host(server->tree);
	return NULL;
}

static void prune(struct server *server, const struct invalidation *stale)
{
	const size_t size = stale->cold_count * sizeof(*stale->cold);
	struct {
		struct fuse_out_header header;
		uint32_t count;
		uint32_t unused[3];
	} head = { { sizeof(head) + size, NOTIFY_PRUNE }, stale->cold_count };
	const struct iovec parts[] = { { &head, sizeof(head) }, { stale->cold, size } };

	if (writev(fuse_session_fd(server->fuse), parts, countof(parts)) < 0 && errno == EINVAL) {
		with_lock(server->tree);

		tree_forget_by_name(server->tree);
	}
}

/* Failure means that the kernel has already forgotten it, or that the mount has gone. */
static void notify(struct fuse_session *fuse, const struct invalidation *stale, fuse_ino_t number)
{
	if (stale->name)
		fuse_lowlevel_notify_inval_entry(fuse, number, stale->name, strlen(stale->name));
	else
		fuse_lowlevel_notify_inval_inode(fuse, number, stale->attributes_only ? -1 : 0, 0);
}

void *notify_thread(void *argument)
{
	struct server *server = argument;
	struct tree *tree = tree_lock(server->tree);

	for (const struct invalidation *stale; (stale = tree_next_invalidation(tree));) {
		tree_unlock(&tree);
		if (stale->cold)
			prune(server, stale);
		else
			notify(server->fuse, stale, node_to_fuse(tree, stale->node));
		tree_lock(tree);
		tree_invalidation_done(tree);
	}
	tree_unlock(&tree);
	return NULL;
}
