/* Frees the bytes of old versions, for the daemon, when history outgrows its budget or room is short. What
 * the session holds now never goes, nor a version that a checkpoint names, that a
 * verb could bring back or that a reader has pinned. */
#pragma once

#include "lib/store/db.h"

/* The budget for all other versions: their bytes, and how many of them one path may have. */
#define HISTORY_BUDGET (2048L * 1024 * 1024)
#define HISTORY_VERSIONS 1000

struct prune_goal {
	int64_t budget;
	/* Free about this many bytes, even within the budget. */
	int64_t bytes;
	/* Content that is in use though no row says so. */
	const struct content *in_use;
	size_t in_use_count;
	/* Synced before an old version goes, or a power cut could leave a file with neither. */
	const struct unsynced *unsynced;
	/* Also drop the rows of deleted files (forget.h), but not of these commands, which still run. */
	bool forgets;
	const int64_t *running;
	size_t running_count;
};

enum prune_outcome {
	PRUNE_EXHAUSTED,
	/* More can go, now or once a reader is done. */
	PRUNE_MORE_LEFT,
	PRUNE_MORE_PINNED,
};

/* For the session's writer, outside any transaction. Returns an outcome or -errno. */
int store_prune(struct store *store, const struct prune_goal *goal);
