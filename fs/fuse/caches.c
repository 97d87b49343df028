/* Keeping the kernel's caches true. They last for ever unless it is told otherwise. */
#include <poll.h>

#include "fs/fuse/server.h"

void *follow_host_thread(void *argument)
{
	struct server *server = argument;
	struct pollfd events[] = { { server->stop_fd, POLLIN },
				   { tree_host_events_fd(server->tree), POLLIN } };

	while (poll(events, countof(events), -1) < 0 || !events[0].revents)
		tree_follow_host(server->tree);
	return NULL;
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
		notify(server->fuse, stale, node_to_fuse(tree, stale->node));
		tree_lock(tree);
		tree_invalidation_done(tree);
	}
	tree_unlock(&tree);
	return NULL;
}
