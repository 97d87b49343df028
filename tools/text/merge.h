/* Merges two edits of one text, for apply, sync and revert. */
#pragma once

#include "lib/base/buf.h"

/* What becomes of lines that both sides changed. */
enum merge_favor {
	MERGE_MARKERS,
	MERGE_MINE,
	MERGE_SESSION,
	/* The user's lines, then the session's. */
	MERGE_UNION,
};

enum merge_outcome {
	MERGE_CLEAN,
	/* The result holds conflict markers. */
	MERGE_CONFLICTS,
	/* There is no result: a side is binary, too large, missing or not a regular file. */
	MERGE_IMPOSSIBLE,
};

/* Appends the result to @out and returns an outcome, or -errno. */
int merge_texts(const struct buf *base, const struct buf *mine, const struct buf *session,
		enum merge_favor favor, struct buf *out);
