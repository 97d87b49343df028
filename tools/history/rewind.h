/* Rolls a session back to a point, or reverts one command or turn, for the verbs and the review's timeline.
 * These print nothing, and work on a stopped session as on a running one. */
#pragma once

#include "lib/store/turns.h"
#include "tools/changes/pathspec.h"

struct rewind_result {
	/* The journal entry that records it: rolling back to this point takes it back. 0 if nothing was to
	 * do. */
	int64_t seq;
	/* Paths that changed; rewind_to_point() does not count them. */
	size_t changed;
	/* Files that stay as they are because history no longer holds their bytes. */
	size_t pruned;
	/* What the revert of a turn left, since later turns built on it: files that git ignores, and commits.
	 */
	size_t ignored_left;
	bool commits_left;
	/* Absolute paths where a revert conflicts with later changes. */
	struct strings conflicts;
};

#define auto_rewind_result auto_with(rewind_result_free)

void rewind_result_free(struct rewind_result *result);

/* What the journal gives as the rule of an entry that this process adds: "jail" if that asked, else NULL. */
const char *asker_rule(void);
/* journal_find_point(), once a running daemon has committed the entries that @text may name. */
int rewind_find_point(struct store *store, const char *text, int64_t *ret_point);

/* These four fill @result, which starts as { 0 }. */

/* Returns the whole session to @point, which the journal will call @label. */
int rewind_to_point(struct store *store, int64_t point, const char *label, struct rewind_result *result);
/* The same for what @paths matches. A git directory is matched only by a path inside it. */
int rewind_paths(struct store *store, int64_t point, const char *label, struct pathspec *paths,
		 struct rewind_result *result);
/* Takes back what @command and its children did. On a conflict it changes nothing and gives -EDECISION. */
int rewind_command(struct store *store, int64_t command, struct rewind_result *result);
/* The same for what the jail did in @turn, but for an agent's bookkeeping and caches. */
int rewind_turn(struct store *store, const struct turn *turn, struct rewind_result *result);

/* The one call here that prints: a warning, if some files could not go back. */
void rewind_warn_of_pruned(const struct rewind_result *result);
