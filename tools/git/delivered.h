/* Records what "cowl apply --branch" has put on a branch so far, for tools/apply/deliver.c. The session keeps
 * that work, so the next round needs this to tell what is new. Like a tie, it is kept as the base of a file
 * that does not exist. */
#pragma once

#include "tools/git/session_repo.h"
#include "tools/git/tree.h"

struct delivered {
	/* A label for each commit; see delivered_label(). */
	struct strings commits;
	/* From the commit that the session stood on to the files as they were delivered. */
	struct entry_edits files;
};

#define auto_delivered auto_with(delivered_free)

never_null char *delivered_path(const struct session_repo *work, const char *branch);
/* Fills @delivered, which starts as { 0 }. False if the session has delivered nothing to @branch. */
bool delivered_read(const struct session_repo *work, const char *branch, struct delivered *delivered);
void delivered_encode(const struct delivered *delivered, struct buf *out);
void delivered_free(struct delivered *delivered);

/* A name for @commit that a sync or a signature does not change, unlike its id. */
never_null char *delivered_label(const struct commit *commit);
/* The tree @base, on which the session stands now, with the delivered files. */
int delivered_tree(struct repo *repo, const struct delivered *delivered, const struct oid *base,
		   struct oid *ret);
