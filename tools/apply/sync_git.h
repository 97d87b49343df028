/* Replaying a session's repository on the host's. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/session_repo.h"
#include "tools/git/tree.h"

struct replayed {
	struct work *work;
	struct ref_moves moves;
	/* What the session gets from the quarantine, for objects_pack(). */
	struct buf objects;
	/* A file in the repo's scratch folder; NULL if the session has nothing of its own to stage. */
	char *index;
	size_t commit_count;
};

/* Fills @replayed, which starts as { 0 }; its work stays NULL if there is nothing to do at @root.
 * -EINPROGRESS if the session is in the middle of a merge or the like. */
int replay_plan(const struct git_files *files, const char *root, struct replayed *replayed);
int replay_store(struct edit *edit, const struct replayed *replayed);
void replayed_free(struct replayed *replayed);
