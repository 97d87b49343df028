/* Confines the daemon with seccomp and Landlock. main.c calls it before the first request is served. */
#pragma once

#include "fs/fuse/server.h"

/* No more programs, networks or tracing; and writing only to the project's state and where files are shared.
 * Reading stays open, since `cowl allow` can add a path at any time. */
int give_up_rights(struct server *server);
