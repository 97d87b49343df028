/* The steps by which operations change nodes and names, each with its row of history. At its first change a
 * host file becomes the session's: its base is stored, it gets an id, and its name gets a binding.
 * A journal entry comes first, and no step releases the lock. */
#pragma once

#include "fs/tree/state.h"

/* A host file's bytes, copied ahead of its first change. */
struct host_copy {
	struct tree *tree;
	/* Set by a caller that leaves the host's file where it is, so that it can be copied later. */
	bool may_defer;
	bool made;
	struct content content;
	struct host_id host;
	/* In the list of space.h. */
	struct host_copy *prev, *next;
};

/* Stores @node as it is, as the version that the latest journal entry replaces, and marks it dirty.
 * @copy, which may be NULL, is used up. */
void node_begin_change(struct node *node, struct host_copy *copy);
/* The same for a folder whose mode or name is about to change, which then stops following the host's. */
void folder_take_over(struct node *folder);
/* Gives a new node its id. */
void node_store_new(struct node *node);
/* Records the base of a name that is about to be deleted or replaced, if it follows the host. */
void entry_cover(struct entry *entry, struct host_copy *copy);
/* Makes the stored name lead to @node, or to nothing. */
void entry_bind(struct entry *entry, struct node *node);
/* Makes a bound name follow the host again, and drops its base, which must be committed. */
void entry_return_to_host(struct entry *entry);
/* Takes a name from its node, as unlink and rename do, after a journal entry and node_copy_up(). */
void entry_unlink(struct entry *entry, struct host_copy *copy);
/* Binds a free name to a stored node. */
void folder_add_name(struct node *parent, const char *name, struct node *node);
/* Moves a folder's times, and its link count by @subfolders. */
void folder_touch(struct node *folder, int subfolders);
/* The entry for @name, if it still leads to @node. */
struct entry *entry_of(struct node *parent, const char *name, const struct node *node);
