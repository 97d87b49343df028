/* Keeping history within its room. Only the bytes of old versions go, never an entry, never what the session
 * holds now, and never a version that a checkpoint names or that a verb could bring back. */
#pragma once

#include "lib/store/store.h"

/* Past this much history, a run ends by dropping the oldest versions in dependency, build and cache folders.
 */
#define HISTORY_BUDGET (2048L * 1024 * 1024)

struct prune_goal {
	/* Free this many bytes; or with 0, all that history takes beyond @budget. */
	int64_t bytes;
	int64_t budget;
	/* After the folded folders, go on to any other file. */
	bool anywhere;
	/* Content files that are in use though no row says so. */
	const int64_t *in_use;
	size_t in_use_count;
};

/* For the session's writer, outside any transaction. Returns 1 if more could be freed, 0, or -errno. */
int store_prune(struct store *store, const struct prune_goal *goal);
