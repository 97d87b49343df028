/* Gives a session that is tied to a branch the files of that branch, for sync. Each one is pinned, so that
 * nothing which the user does in their own checkout shows in it. Ignored files go on following the host. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/changes/workspace.h"

/* Brings the files that the session has not changed to the commit @tip. */
int branch_check_out(struct edit *edit, const struct workspace *workspace, struct repo *repo,
		     const struct oid *tip);
/* The same for the commit that it was last given: hides what the user has added to their checkout since. */
int branch_show_files(struct edit *edit, const struct workspace *workspace);
/* Makes @record, which stands for the file on the branch, the base of @path. */
int branch_set_base(struct edit *edit, const char *path, const struct record *record);
/* For an undo that takes the branch from @from back to @to: what lies between is the session's work again. */
int branch_take_back_files(struct edit *edit, struct view *before, struct repo *repo, const struct oid *from,
			   const struct oid *to);
/* Whether a version from git may stand at @path. None does where a rule hides or changes the host's file. */
bool may_show_from_git(const struct workspace *workspace, const char *path);
