/* Brings memory up to date with what the holder of a lease did to the store. Wherever it can, a node stays
 * the one that the kernel knows, so that open files and current folders follow a rollback. */
#pragma once

#include "fs/tree/state.h"

/* Follows the rows that changed from the journal number @point on. */
int reload_from_store(struct tree *tree, int64_t point);
