/* Asks the user before the jail first reads a file under --ask. handlers.c calls it. */
#pragma once

#include "fs/fuse/server.h"

/* Returns 0 at once unless @node needs a yes; otherwise lets go of the tree's lock until there is an answer.
 * A no is journaled and gives -EACCES. */
int obtain_consent(struct server *server, struct node *node, pid_t tid);
/* Whether a request is waiting for an answer. */
bool consent_is_pending(void);
