/* Lists the project's folders through the mount before the jail asks. One listing fills the kernel's caches
 * for a whole folder, where `git status` would send a lookup for each file. It reads no file's content. */
#pragma once

#include "fs/server.h"

/* Starts its thread, which Landlock would keep out of the mount. */
int warmer_prepare(struct server *server);
/* @root_fd is the root of the mount. */
void warmer_start(int root_fd);
/* Tells it of a lookup that found something. Many in a row mean that a program is going through the tree. */
void warmer_note_lookup(void);
/* While requests are still being answered. */
void warmer_stop(void);
