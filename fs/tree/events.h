/* The queue of changes that the jail's inotify watchers have yet to hear of: those that the host or a verb
 * made, and that so did not pass through the mount. fs/fuse/watchers.c empties it. */
#pragma once

#include "fs/tree/state.h"

/* @name may be new in @folder, or else may have changed. Whether the jail can see it is found out later. */
void event_for_name(struct node *folder, const char *name, bool is_new);
/* The bytes or the mode of @node have changed. */
void event_for_node(struct node *node);
/* @entry is about to lose its node. */
void event_for_loss(const struct entry *entry);
void events_free(struct tree *tree);
