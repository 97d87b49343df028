/* The thread that commits batches, and the ways in which operations wait for it. */
#pragma once

#include "fs/tree/state.h"

int committer_open(struct tree *tree);
void committer_free(struct tree *tree);
/* Waits until all so far is committed, and if @durable on disk. */
int tree_flush(struct tree *tree, bool durable);
/* Whether a change that batch_note_change() was told of is not committed yet. */
bool committer_has_changes(const struct tree *tree);
/* Waits until nothing is left to commit, for a caller that has set tree->leased. */
int committer_drain(struct tree *tree);
/* Its part of tree_activity(). */
int64_t committer_activity(const struct tree *tree);
/* The connection that writes. Only for the holder of a lease. */
struct store *committer_store(struct tree *tree);
