/* Tells whether git ignores a path, by the session's .gitignore files and the host's other lists. For the
 * change set, sync and revert. */
#pragma once

#include "tools/changes/workspace.h"
#include "tools/git/summary.h"

/* Start it as { workspace, view, summary }. */
struct ignores {
	const struct workspace *workspace;
	struct view *view;
	struct git_summary *git_summary;
	/* The folders from the project's root down to that of the last question. */
	struct ignore_level *levels;
	size_t depth;
	size_t room;
};

#define auto_ignores auto_with(ignores_free)

/* Whether git ignores @path, which lies in the project: 1, 0 or -errno. Quickest in the order of paths. */
int ignores_check(struct ignores *ignores, const char *path, bool is_folder, bool is_new);
/* For a @path outside the project: whether a repository holds it and would commit it. 1, 0 or -errno. */
int ignores_versions(struct ignores *ignores, const char *path, bool is_folder, bool is_new);
void ignores_free(struct ignores *ignores);
