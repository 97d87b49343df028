/* "cowl apply --branch": adds to a branch what the session has done since it last delivered there. The
 * session itself stays as it is. */
#pragma once

#include "tools/apply/plan.h"

/* Fails if the requested branch is not one that this session may make or add to. */
int deliver_check(const struct plan *plan, const struct session_repo *work);
/* @commit_plan's tip holds the chosen commits on their own parents. Puts them and the uncommitted work on the
 * branch. With @all_commits, those that a squash has left out count as delivered too. */
int deliver(struct plan *plan, struct commit_plan *commit_plan, bool all_commits);
/* Has the session remember that. */
int deliver_settle(struct edit *edit, const struct plan *plan, const struct commit_plan *commit_plan);
