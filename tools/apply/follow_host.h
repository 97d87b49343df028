/* Lets a session's repository follow the host's again, after an apply or a sync has taken its commits. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/changes/workspace.h"
#include "tools/git/session_repo.h"

/* Drops the session's HEAD, index, refs and objects. Its hooks and settings stay pending, and so do its stash
 * and objects if it has strays, so that they can still be had from inside. */
int git_follow_host(struct edit *edit, const struct session_repo *work);
/* Whether the jail has used the repository since @point, or is in the middle of a command: 1, 0 or -errno. */
int git_used_since(struct edit *edit, const struct workspace *workspace, const struct session_repo *work);
/* For a repository that the jail is still using: makes the refs as they were applied its base. */
int rebase_git(struct edit *edit, const struct workspace *workspace, const struct session_repo *work);
/* Whether the file of refs at @path may get the version at the workspace's point as its base. After an
 * earlier point, a verb may have moved that base further, or have let the file follow the host. */
bool may_rebase_ref(struct edit *edit, const struct workspace *workspace, const char *path);
/* For an earlier point: gives the refs in @files the bases that rebase_git() has set since. */
void skip_applied_commits(const struct workspace *workspace, struct git_files *files);
