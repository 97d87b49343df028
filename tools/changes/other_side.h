/* Finds the file that a change is compared with and merged into, for conflict.c, apply and sync: the host's
 * file, or in a session that is tied to a branch, the file on that branch. */
#pragma once

#include "tools/changes/changes.h"

/* Whether applying @change puts it on the session's branch, and not on the disk. */
bool change_is_for_branch(const struct changes *changes, const struct change *change);
/* Describes the other side of @change at @path, which is its own or its old one. Release it with
 * record_free(). Only a failure of git's is described. */
int other_side_of(struct changes *changes, const struct change *change, const char *path, struct record *ret);
