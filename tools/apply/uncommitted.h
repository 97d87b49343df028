/* The commit of what the session left uncommitted, and the index that goes with it. */
#pragma once

#include "tools/apply/plan.h"

/* Makes that commit on @landing's tip, if there is anything to commit, and moves the tip to it. */
int commit_leftovers(struct plan *plan, struct landing *landing);
/* Lists the edits that take the host's index to the tip, keeping what the user has staged. */
int plan_index(struct plan *plan, struct landing *landing);
void landing_add_commit(struct landing *landing, const struct oid *id, const char *message);
