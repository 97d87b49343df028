/* The queue of what the kernel must drop from its caches. Telling the kernel can wait for a request, so
 * operations only add to the queue, and a thread of fs/fuse/caches.c empties it. */
#pragma once

#include "fs/tree/state.h"

void invalidate_node(struct node *node, bool attributes_only);
/* @replaced says that the name leads to another node now, or to none. */
void invalidate_name(struct node *parent, const char *name, bool replaced);
