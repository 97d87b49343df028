/* How a repository's "merge" attribute says that a file is to be merged. Whoever merges two edits asks. */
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
