/* Brings single paths back to an earlier version, inside one edit, for rollback by path and for revert. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/history/rewind.h"

/* Visits what changed between two points, in an order in which it can be taken back: what has to go, deepest
 * first, and then what has to come back, from the top. Stops at the first failure. */
int restore_each(struct store *store, int64_t from, int64_t to,
		 int (*visit)(const struct difference *done, void *context), void *context);

/* Makes @path show @wanted, which may be nothing, and counts that in @result. A folder that is only to go
 * stays while it has entries. -ENOTEMPTY if a file is to replace such a one, -ENOTDIR if a file is in the way
 * above. */
int restore_path(struct store *store, struct edit *edit, const char *path, const struct record *wanted,
		 struct rewind_result *result);
/* Commits the edit, whose entry is @seq, unless it has changed nothing. */
int restore_commit(struct store *store, struct edit *edit, int64_t seq, struct rewind_result *result);
