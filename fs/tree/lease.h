/* Lends the store to another writer: a verb, through fs/fuse/control.c, or the daemon itself when it prunes
 * history or freezes a repository. The jail's requests wait meanwhile. */
#pragma once

#include "fs/tree/state.h"

/* Reads what the tree must know of the store before it may write there. */
int tree_become_writer(struct tree *tree);
