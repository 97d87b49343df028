/* Git under a live host. A repository's HEAD, index and refs follow the host until the session really changes
 * one of them, and are then frozen together; see lib/edit/git_state.h. */
#pragma once

#include "fs/tree/state.h"

/* Freezes the repository if @name in @parent is part of its HEAD, index and refs. @incoming is the file about
 * to be renamed there, or NULL. Returns 1 if that is only a refreshed index, else 0 or -errno. May release
 * the lock.
 */
int git_before_change(struct node *parent, const char *name, struct node *incoming);
/* Holds back a git that is about to read the work tree, until that fits its HEAD. May release the lock. */
void git_before_create(struct node *parent, const char *name);
int git_before_write(struct node *node);
/* Lets a new folder for objects show the host's as well, since the host's git may come to use the same one.
 */
void git_adopt_folder(struct node *folder, const struct node *parent, const char *name);
/* Follows whether git holds its lock on an index. May release the lock, so call it last in an operation. */
void git_note_name(struct node *parent, const char *name, bool exists);
/* Marks the index that git_before_change() found only refreshed. */
void git_mark_refreshed(struct node *index);
void git_forget(struct tree *tree);
