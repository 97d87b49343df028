/* Opens what a verb works on: the project, one of its sessions, and that session at one instant. Nearly every
 * verb in tools/verbs starts here. */
#pragma once

#include "lib/base/verb.h"
#include "lib/policy/paths.h"
#include "tools/git/tie.h"

/* Start it as { 0 }. It points into itself, so it must not be moved. */
struct workspace {
	struct project project;
	struct session *session;
	struct store *store;
	/* The rules of the session's latest run, or the project's own if it has had none. */
	struct paths *paths;
	/* These are set by workspace_look(). */
	struct view *view;
	int64_t point;
	struct tie tie;
	/* NULL unless the point is an earlier one; see past.h. */
	struct past *past;
};

#define auto_workspace auto_with(workspace_close)

/* Opens the session that -s names, else the current one. Describes failure; -ENOENT if there is none, in
 * which case the project is filled in all the same. */
int workspace_open(const struct args *args, struct workspace *workspace);
/* The same for a verb that names paths in its text: unless it prints JSON, they start at the current folder.
 */
int workspace_open_here(const struct args *args, struct workspace *workspace);
/* The same for the session @name, or NULL, of the project at @root, or with NULL the one found from here. */
int workspace_open_named(const char *root, const char *name, struct workspace *workspace);
/* Views the session as it is now. All that came from an earlier view, such as a change set, dies. */
int workspace_look(struct workspace *workspace);
/* Sets @time to that of the newest journal entry, if there is one. */
int store_last_used(struct store *store, int64_t *time);
void workspace_close(struct workspace *workspace);
