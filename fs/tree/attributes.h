/* What the jail is told about a node: its stat(), and for how long the kernel may cache that. */
#pragma once

#include "fs/tree/state.h"

int64_t node_inode(const struct node *node);
bool node_is_writable(const struct node *node);
/* Brings record.blocks up to date after writes. */
void node_count_blocks(struct node *node);
