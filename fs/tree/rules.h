/* Refuses the changes that the rules forbid, and journals refusals. The mode bits refuse most of them first,
 * but a program can own a file and ask to change those. */
#pragma once

#include "fs/tree/state.h"

/* Each journal entry holds its whole path, so without a limit nesting would cost by its square. */
#define PATH_BYTES_LIMIT (128UL * 1024)

/* Each returns 0, or journals the refusal and returns -EACCES. */
int check_node_writable(struct node *node, int64_t command);
/* Also -EBUSY for the project and the home. */
int check_removable(struct node *node, int64_t command);
/* Also gives whether the name is shared with the host. */
int check_name_writable(struct node *parent, const char *name, mode_t mode, int64_t command,
			bool *ret_shared);
void denials_free(struct tree *tree);
