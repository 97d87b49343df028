/* Lets sessions follow a project whose folder was renamed or moved. The state folder is named after the
 * project's path, so it also records which folder that was, and is renamed when that turns up elsewhere. */
#pragma once

#include "lib/base/host_id.h"
#include "lib/session/project.h"

/* For each run: records which folder the project's root is. A failure is none. */
void project_note_identity(const struct project *project);
/* The same for a project that is gone, of whose root only @seen is known. */
void project_note_past_identity(const struct project *project, const struct host_id *seen);
/* If @project has no sessions, takes over those that it had at an earlier path, and says so. While one of
 * them is running that must wait: it gives -EBUSY, described, and in @ret_old_root that path. */
int project_follow_move(const struct project *project, char **ret_old_root);
