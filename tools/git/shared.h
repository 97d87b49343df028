/* Finds the work that the session's commits and the host's have in common: commits that both have pulled, and
 * changes that reached the host by another way, such as a fork, a partial apply or a cherry-pick. Replaying
 * those would conflict with what the user has done since, or bring back what they have reverted. */
#pragma once

#include "tools/git/session_repo.h"

/* Fills in, for the session's commits that lead to @tip, what the commits that lead to @onto hold of them. */
int shared_find(struct session_repo *work, const struct oid *tip, const struct oid *onto);
/* The tree that the session started from, with all that its HEAD and the host's have in common since. */
int shared_tree(struct session_repo *work, struct oid *ret);
