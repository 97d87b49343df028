/* Replaying a session on what the host has now. The host is only read. */
#pragma once

#include "tools/changes/workspace.h"

enum sync_output {
	SYNC_TEXT,
	SYNC_JSON,
	/* Only conflicts, on standard error. */
	SYNC_QUIET,
	/* For follow_host_head(): only the files are synced, and standard output is closed when they are. */
	SYNC_FILES,
};

/* -EDECISION, with nothing changed, if the session's commits cannot follow. */
int sync_session(struct workspace *workspace, enum sync_output output);
