/* Letting a session's repository follow the host again. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/session_repo.h"

/* Drops the session's HEAD, index, refs and objects. Its hooks and settings stay pending, and so do its stash
 * and objects if it has strays, so that they can still be had from inside. */
int git_follow_host(struct edit *edit, const struct work *work);
/* Whether the jail has used the repository since @point, or is in the middle of a command: 1, 0 or -errno. */
int git_used_since(struct edit *edit, const struct work *work, int64_t point);
/* For a repository that cannot be thawed: makes the refs as they were applied its base. */
int rebase_git(struct edit *edit, const struct work *work);
