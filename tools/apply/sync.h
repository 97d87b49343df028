/* "cowl sync", which a run also calls: replays a session on what the host has now. The host is only read. */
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

struct sync_request {
	enum sync_output output;
	/* A conflict is left in the session for the agent, and commits follow the user to another branch. */
	bool markers;
	/* The session has never run, and the result is what it starts from. */
	bool starts;
	/* With SYNC_FILES: the work tree whose files are meant. */
	const char *root;
};

/* -EDECISION, with nothing changed, if the session's commits cannot follow. */
int sync_session(struct workspace *workspace, const struct sync_request *request);
/* The same for a caller that holds the project's lock. */
int sync_locked(struct workspace *workspace, const struct sync_request *request);
