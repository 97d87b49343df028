/* Shared files, such as an agent's login, for the operations of the tree. What is written to one goes to the
 * host at once and is journaled, after the version from before the run has been kept. Deleting or truncating
 * what the host had is staged like any change, until the jail writes new content there.
 *
 * A shared node never has an id. Every call here may release the lock, so inotify may report a change before
 * the call has updated the tree. */
#pragma once

#include "fs/tree/state.h"

/* For a name that the rules share: whether a file that is renamed to it, or made there, reaches the host. */
bool share_takes_name(struct node *parent, const char *name);
bool share_makes_on_host(struct node *parent, const char *name);
/* Whether @node is shared and may be deleted or emptied on the host, where nothing of the user's goes with
 * it. */
bool share_destroys_on_host(struct node *node);
bool share_truncates_on_host(struct node *node, off_t size, int64_t command);
/* After a staged truncation or creation: if the name is shared, the next write makes the file so again. */
void share_note_emptied(struct node *node, bool was_shared);
/* For a folder that the session has just made. Shared files show even in such a folder, but those that the
 * host has there now went when the session deleted the folder before. */
void share_keep_deleted(struct node *folder);
/* Ahead of a read or a truncation, and of a write, whose @offset is negative for an append. Both take any
 * node, and may change whether it is shared.
 */
int share_before_use(struct node *node);
int share_before_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command);

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret);
int share_remove(struct node *parent, const char *name, struct node *node, int64_t command);

int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command);
int share_truncate(struct node *node, off_t size, int64_t command);
int share_set_attributes(struct node *node, const struct attributes *attributes, int64_t command);
int share_set_xattr(struct node *node, const char *name, const void *value, size_t size, int flags,
		    int64_t command);
int share_sync(struct node *node);
