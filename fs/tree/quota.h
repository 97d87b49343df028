/* Decides whether there is room for a change, on the disk and under --disk, and drops history to make some.
 * Writers get ENOSPC while the journal still has space. */
#pragma once

#include "fs/tree/state.h"

/* tree_admit() for an operation that adds @bytes of content: also -ENOSPC if there is no room for them. */
int quota_admit(struct tree *tree, int64_t bytes);
/* tree_admit() for one that adds only to the journal. It may be needed to make room, so it gets -ENOSPC only
 * well past --disk. */
int quota_admit_entry(struct tree *tree);
/* The same for a deletion, which gets -ENOSPC only if the disk has no room left for the journal. */
int quota_admit_removal(struct tree *tree);
/* Cuts history to its budget, and reports a full disk. Returns whether the session may hold changes. */
bool quota_finish_run(struct tree *tree);
