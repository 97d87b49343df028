/* The steps that share.c and share_rename.c have in common. */
#pragma once

#include "fs/tree/state.h"

/* Journals a change that went to the host. */
int64_t journal_shared(struct tree *tree, enum op op, const char *path, const char *from, int64_t command);
/* Keeps what a change to the host's @path is about to alter: the version from before the run, and if
 * @destructive the present one. Releases the lock. */
int shared_keep_version(struct tree *tree, const char *path, bool destructive);
/* Deletes the host's file for @node, after keeping it. Releases the lock. */
int shared_remove_on_host(struct node *node, const char *path);
/* Makes @node describe the host's file, whose status is @st. */
void shared_set_host_state(struct node *node, const struct stat *st);
/* Takes @name from @node, if it still has it. */
void shared_drop_name(struct node *parent, const char *name, struct node *node);
/* Whether the session has deleted or replaced what the host has under @name. */
bool name_is_bound(const struct node *parent, const char *name);
