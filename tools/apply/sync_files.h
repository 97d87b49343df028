/* The half of a sync that concerns files, and the state that it shares with sync.c. */
#pragma once

#include "tools/apply/sync.h"
#include "tools/apply/sync_git.h"
#include "tools/apply/sync_markers.h"

struct sync {
	struct workspace *workspace;
	const struct sync_request *request;
	struct edit *edit;
	/* Whether it has changed anything. */
	bool has_entry;
	struct git_files files;
	struct replayed *repos;
	size_t repo_count;
	size_t merged;
	size_t commits;
	/* The files that conflict, as users see them, and those of them that got markers. */
	struct strings conflicts;
	struct unmerged unmerged;
	bool has_markers;
};

/* Call it before each change. A sync that changes nothing leaves no entry in the journal. */
int sync_open_entry(struct sync *sync);
/* Merges what both sides changed, and lets in what only the user did. */
int sync_files(struct sync *sync);
