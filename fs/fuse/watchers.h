/* Tells the jail's inotify watchers of changes that the host or a verb made. The kernel raises events only
 * for calls through the mount, so a thread repeats each change there, and handlers.c lets those calls succeed
 * without changing or journaling anything. */
#pragma once

#include "fs/fuse/server.h"

int watchers_start(struct server *server);
/* Starts the thread that makes the calls, with the caller's rights and descriptors. @root_fd is the root of
 * the mount. */
void watchers_use_mount(int root_fd);
/* Call it after warmer_stop(), while requests are still being answered. */
void watchers_stop(void);
bool watchers_is_thread(pid_t tid);

/* The rest is for that thread's requests, with the tree's lock. */

/* Whether a lookup is to give the state from before the change: the node in @ret, or with NULL no file. */
bool watchers_fake_lookup(const struct node *parent, const char *name, struct node **ret);
/* What to answer to its unlink, rmdir or rename. They succeed only on names that were faked. */
int watchers_removal_result(bool is_rename);
