/* Works out where "git rebase" would stop, for "cowl sync --markers". Git does the merging, so the conflicts
 * are the ones that it would leave. Only the quarantine is written to. */
#pragma once

#include "tools/git/session_repo.h"

struct rebase {
	/* The commits to pick, oldest first, and how many of them were tried. */
	struct strings picks;
	size_t tried;
	/* Where HEAD is then, and the files, with markers in those that conflict. */
	struct oid head;
	struct oid tree;
	/* The sides of the last pick's conflicts, as "git update-index -z --index-info" takes them. */
	struct buf stages;
	/* The names of those files. Empty if all the picks went through. */
	struct strings conflicts;
};

/* Picks the commits that lead to the session's HEAD onto the host's. Fills @rebase, which starts as { 0 }. */
int rebase_plan(const struct session_repo *work, struct rebase *rebase);
void rebase_free(struct rebase *rebase);
