/* Making one commit of the session again on other parents, as a cherry-pick does. Only for replay.c and
 * replay_part.c, which say which commits go where. */
#pragma once

#include "tools/git/replay.h"

/* Commits that the session made on @anchor are made again on @onto. Both are the same if nothing moves. */
struct replay {
	struct session_repo *work;
	const struct replay_options *options;
	struct oid anchor;
	struct oid onto;
};

/* What stands for the commit @id after the replay so far. */
struct oid replayed_id(const struct session_repo *work, const struct oid *id);
/* Sets what @own becomes. -EBADE for a conflict. */
int replay_commit(const struct replay *replay, struct own_commit *own);
/* Takes out of @own's @edits what the host has already, and what is never applied. Returns whether any of
 * them changed. */
bool replay_trim(const struct replay *replay, const struct own_commit *own, struct entry_edits *edits);
/* Turns @edits, which lead from the tree @from to @own's, into edits of the tree @to. With @skips_conflicts
 * an edit that conflicts changes nothing; otherwise that is -EBADE. */
int replay_edits(const struct replay *replay, const struct own_commit *own, const struct oid *from,
		 const struct oid *to, bool skips_conflicts, struct entry_edits *edits);
