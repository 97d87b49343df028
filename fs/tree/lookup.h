/* Finds the node that a name leads to. Every lookup asks the host afresh, so this is also how the tree
 * follows the host: after an event, refresh.c only has to look the name up again. */
#pragma once

#include "fs/tree/state.h"

/* tree_lookup(), with a descriptor for the parent's host folder or -1. May release the lock. */
int tree_resolve(struct node *parent, const char *name, int dir_fd, struct node **ret);
/* Takes the node off @entry because the host or another writer did, and tells the kernel. */
void entry_lose_node(struct entry *entry);
