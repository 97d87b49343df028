/* Finds the files whose difference from their base is not what the session did, according to its git. For
 * summary.c, which hands them to the change set.
 *
 * The store knows each file as the session first found it and as it is now. Git knows that a part of that
 * difference is not the session's work: it came with a commit that the user has too, or a sparse checkout
 * made it, or git only put back what the session's HEAD holds. The change set is corrected by these findings,
 * so status, diff, sync and apply all see the same. */
#pragma once

#include "tools/git/session_repo.h"

struct correction {
	/* Absolute. */
	char *path;
	/* The root of its work tree, which lives as long as the work. */
	const char *root;
	/* The session changed nothing here, and the path should follow the host. */
	bool is_void;
	/* The records that take the places of the base and of the session's file. */
	bool has_before;
	bool has_after;
	struct record before;
	struct record after;
	/* The path that the session's file was moved from, or NULL. It belongs to another correction. */
	const char *origin;
};

struct corrections {
	struct correction *items;
	size_t count;
};

/* Adds those in @work's files. @shared is its shared_tree(). The records last as long as the work. */
int corrections_find(struct session_repo *work, const struct oid *shared, struct corrections *out);
/* Puts them in the order of path_compare(). */
void corrections_sort(struct corrections *corrections);
void corrections_free(struct corrections *corrections);
