/* Walks the project through the mount before the jail asks, and decides when and where. It lists folders and
 * reads tracked files: on a guess while the jail is quiet, and just ahead of a program that searches. */
#pragma once

#include "fs/fuse/server.h"

/* Starts its thread. Call it before the daemon confines itself, since Landlock would keep the thread out of
 * the mount. */
int warmer_prepare(struct server *server);
/* @root_fd is the root of the mount. */
void warmer_start(int root_fd);
/* Has the folder at the jail's @path listed before all else. Returns false if it will not be. */
bool warmer_list_next(const char *path);
/* Tells that the jail is reading all the files of the folder at @path. */
void warmer_follow_search(const char *path);
/* Whether it is one of the daemon's threads that use the mount, that of watchers.c included. */
bool warmer_is_thread(pid_t tid);
/* Call it while requests are still being answered. */
void warmer_stop(void);
