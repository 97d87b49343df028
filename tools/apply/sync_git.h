/* The half of a sync that concerns git: replays a session's commits, refs and index on the host's. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/index.h"
#include "tools/git/session_index.h"

struct replayed {
	struct session_repo *work;
	struct ref_moves moves;
	/* What the session gets from the quarantine, for objects_pack(). */
	struct buf objects;
	/* A file in the repo's scratch folder; NULL if the session has nothing of its own to stage. */
	char *index;
	size_t commit_count;
	/* What moves the session to the branch that the user has switched to, if that was asked for. */
	struct ref_moves switch_moves;
};

/* Fills @replayed, which starts as { 0 }; its work stays NULL if there is nothing to do at @root.
 * -EINPROGRESS if the session is in the middle of a merge or the like. */
int replay_plan(const struct git_files *files, const char *root, bool follows_switch,
		struct replayed *replayed);
int replay_store(struct edit *edit, struct replayed *replayed);
void replayed_free(struct replayed *replayed);

/* Completes @edits to the index @host, so that it leaves out what the session's index @now does. Without its
 * mark, a file outside the session's sparse checkout would count as deleted. */
void keep_sparse_marks(const struct session_index *now, const struct git_index *host,
		       struct entry_edits *edits);
