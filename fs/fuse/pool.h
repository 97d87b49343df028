/* The threads that read and answer FUSE requests. One is enough for one busy program, and keeps its caches
 * warm; more are woken when requests queue up, or when one has to wait for something slow. */
#pragma once

#include "fs/fuse/server.h"

int pool_start(struct server *server);
/* Tells the pool that this thread is about to wait. Does nothing in a thread that is not one of its own. */
void pool_about_to_wait(void);
/* Call it once the server's stop_fd is readable. Returns false if a thread is stuck and had to be left. */
bool pool_stop(void);
