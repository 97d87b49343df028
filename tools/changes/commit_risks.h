/* Judges the files inside the session's commits by the same rules as those of the working tree. A commit can
 * hold what the files no longer do, or lie on another branch. */
#pragma once

#include "tools/changes/changes.h"

struct commit_risk {
	/* The commit, and the root of its work tree. */
	struct oid id;
	const char *root;
	const char *path;
	enum risk risk;
	const char *reason;
	/* The pending change that has the same bytes and at least this risk, or NULL. */
	const struct change *same_as;
};

/* Fills the set's commit_risks and commit_conflicts; each does nothing the second time. They describe
 * failure. */
int changes_judge_commits(struct changes *changes);
int changes_try_commits(struct changes *changes);
/* The risks of the commit @id, which lie together. */
const struct commit_risk *commit_risks_of(const struct changes *changes, const char *id, size_t *ret_count);
