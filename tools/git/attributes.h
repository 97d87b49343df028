/* What a repository's attributes say of a file: how it is to be merged, for whoever merges two edits, and
 * whether it is generated, for the review. */
#pragma once

#include "tools/git/repo.h"

enum merge_rule {
	MERGE_AS_TEXT,
	/* Two edits always conflict. This also stands for a merge driver, which cowl does not run. */
	MERGE_AS_BINARY,
	/* Where both changed the same lines, the lines of both are kept. */
	MERGE_AS_UNION,
};

/* Returns the rule for @name, which is relative to the work tree, or -errno. It goes by the host's attribute
 * files, and one git process answers all calls for @repo. */
int merge_rule_of(struct repo *repo, const char *name);
/* Whether @name has the attribute linguist-generated, in the same way: 1, 0 or -errno. */
int is_marked_generated(struct repo *repo, const char *name);
