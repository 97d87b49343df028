/* The thread that makes the copies of large host files which copy_up.c has put off. */
#pragma once

#include "fs/tree/state.h"
#include "lib/store/deferred_copy.h"

/* Takes over @source and @fd. */
void copier_add(struct tree *tree, struct copy_source *source, int fd);
/* Waits until no copy is under way, releasing the lock. */
void copier_await(struct tree *tree);
/* Without the lock: waits for the copies, or cancels them unless they are @wanted, and ends the thread. */
void copier_stop(struct tree *tree, bool wanted);
