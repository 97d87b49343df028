/* Looks names up again after an inotify event, a lease or a change of the rules. Both may release the lock.
 */
#pragma once

#include "fs/tree/state.h"

/* Looks at @name again, and makes the kernel do so. */
void refresh_name(struct node *parent, const char *name);
/* The same for every name in @top and in the folders below it. */
void refresh_folder(struct node *top);
