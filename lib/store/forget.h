/* Drops the rows of files that the session made and deleted again. Pruning calls it as the last way to make
 * room under --disk, where a tiny file's rows take more than its bytes. */
#pragma once

#include "lib/store/db.h"

/* The latest of the entries stays, with this and the number of the first as its detail. */
#define FORGOTTEN_SINCE "dropped for room: entries of deleted files since "

struct forgetting {
	/* Whether someone may look at, or return to, a point from @first to @last. */
	bool (*is_needed)(int64_t first, int64_t last, void *context);
	void *context;
	/* Commands that may yet be named in an entry. */
	const int64_t *running;
	size_t running_count;
};

/* For the session's writer, outside any transaction. Every point remains a sound tree, without those files.
 */
int store_forget_deleted(struct store *store, const struct forgetting *forgetting);
