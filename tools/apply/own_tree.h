/* Keeps what the jail sees in step with the session's HEAD while the user moves theirs. Otherwise the agent's
 * next `git commit -a` would take the user's commits for its own changes. */
#pragma once

#include "tools/changes/workspace.h"

/* For a run that goes on without a sync: pins the files in which the host's HEAD has left the session's. */
int keep_own_tree(struct workspace *workspace);
/* For a running session, once the host's HEAD in @git_dir has moved. If the session's git still follows the
 * host's, this is a sync; if the user is on another branch, it is keep_own_tree(). Closes standard output as
 * soon as the session is right, which is what the daemon waits for. */
int follow_host_head(struct workspace *workspace, const char *git_dir);
