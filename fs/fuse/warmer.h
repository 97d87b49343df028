/* Lists the project's folders through the mount before the jail asks. One listing fills the kernel's caches
 * for a whole folder, where `git status` would send a lookup for each file. It reads no file's content. */
#pragma once

#include "fs/fuse/server.h"

/* Starts its thread. Call it before the daemon confines itself, since Landlock would keep the thread out of
 * the mount. */
int warmer_prepare(struct server *server);
/* @root_fd is the root of the mount. */
void warmer_start(int root_fd);
/* Has the folder at the jail's @path listed before all else. Returns false if it will not be. */
bool warmer_list_next(const char *path);
bool warmer_is_thread(pid_t tid);
/* Call it while requests are still being answered. */
void warmer_stop(void);
