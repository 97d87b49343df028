/* Going back in a session. These print nothing, and work on a stopped session as on a running one. */
#pragma once

#include "lib/store/store.h"

struct rewind_result {
	/* The journal entry that records it: rolling back to this point takes it back. 0 if nothing was to
	 * do. */
	int64_t seq;
	/* Paths that changed, and files that stay as they are because history no longer holds their bytes. */
	size_t changed;
	size_t pruned;
	/* Absolute paths where a revert conflicts with later changes. */
	struct strings conflicts;
};

#define auto_rewind_result auto_with(rewind_result_free)

void rewind_result_free(struct rewind_result *result);

/* Both fill @result, which starts as { 0 }. */

/* Returns the whole session to @point, which the journal will call @label. */
int rewind_to_point(struct store *store, int64_t point, const char *label, struct rewind_result *result);
/* Takes back what @command and its children did. On a conflict it changes nothing and gives -EDECISION. */
int rewind_command(struct store *store, int64_t command, struct rewind_result *result);
