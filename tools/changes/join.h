/* Joins two edits of one regular file. The verdict on conflicts and revert both go by this. */
#pragma once

#include "tools/git/summary.h"
#include "tools/git/version.h"
#include "tools/text/merge.h"

struct join {
	/* A side with a mode of 0 is missing. */
	struct version base;
	struct version mine;
	struct version theirs;
	/* The repository around @path says whether and how its lines are merged. */
	struct git_summary *git_summary;
	const char *path;
};

/* Returns a merge_outcome or -errno. Unless that is MERGE_IMPOSSIBLE, @ret is the result, whose bytes may be
 * in
 * @text. With MERGE_CONFLICTS, @favor has decided what stands where both changed the same lines. A missing
 * side never joins cleanly, and gives a result only with markers. */
int join_edits(const struct join *join, enum merge_favor favor, struct buf *text, struct version *ret);
