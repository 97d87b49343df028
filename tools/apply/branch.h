/* Ties a session to a branch and unties it, for `run --branch` and `sync --untie`, and has the steps that
 * apply, discard and undo take only in such a session. tools/git/tie.h says what a tie is. */
#pragma once

#include "tools/apply/plan.h"

/* Gives -EUSAGE for a name that git refuses. */
int branch_check_name(const char *name);

/* Git cannot have both "a" and "a/b". @branch is a full name. */
int branch_check_name_is_free(const struct refs *host, const char *branch);

/* For "cowl run --branch": ties a session that has never run to @name, and checks that branch out in it. */
int branch_start(struct workspace *workspace, const char *name);
/* For "cowl sync --untie": lets the session follow the user's checkout again. */
int branch_untie(struct workspace *workspace);

/* Fails if a plain apply would touch the user's checkout, or cannot reach the session's branch. */
int branch_check_apply(const struct plan *plan, const struct session_repo *work);
/* Turns @moves, planned as if the session's branch were checked out, into moves of refs alone. */
void branch_leave_checkout(struct session_repo *work, struct ref_moves *moves);
/* Keeps pending what no commit on the branch can hold. */
int branch_limit_outcomes(struct plan *plan);
/* Makes what was put on the branch at @outcome the session's base there. */
int branch_settle_file(struct edit *edit, const struct outcome *outcome);
/* Notes that the session's commits are on the branch. The next sync does the rest. */
int branch_settle(struct edit *edit, const struct plan *plan, const struct commit_plan *commit_plan);
/* After a discard, which has left paths to the host: shows the branch's files there. */
int branch_settle_discard(struct edit *edit, const struct workspace *workspace);
/* After an undo has made @back: what it took off the branch is pending again. @before is the session's view.
 */
int branch_settle_undo(struct edit *edit, struct store *store, struct view *before,
		       const struct git_step *back);
/* A running jail cannot wait for the next run to give it the branch's new commits. Needs the project's lock.
 */
void branch_sync_if_running(const struct workspace *workspace);
