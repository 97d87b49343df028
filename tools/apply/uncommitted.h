/* Makes the commit of what the session left uncommitted, and the index that goes with it. For commit_plan.c
 * and deliver.c. */
#pragma once

#include "tools/apply/plan.h"

/* Makes that commit on @commit_plan's tip, if there is anything to commit, and moves the tip to it. */
int commit_uncommitted(struct plan *plan, struct commit_plan *commit_plan);
/* Only gives the tree that such a commit would have. */
int uncommitted_tree(struct plan *plan, struct commit_plan *commit_plan, struct oid *ret);
/* Lists the edits that take the host's index to the tip, keeping what the user has staged. */
int plan_index(struct plan *plan, struct commit_plan *commit_plan);
void commit_plan_add_commit(struct commit_plan *commit_plan, const struct oid *id, const char *message);
