/* Reads which of the user's branches a session belongs to, without libgit2; tools/git/tie.h sets it. The tie
 * is kept as the base of a file that does not exist, in the project's git directory. So the jail can neither
 * see nor change it, and undo, fork and export take it along with the files. Its first line is the branch's
 * full name. */
#pragma once

#include "lib/store/store.h"

#define TIE_FILE "cowl-branch"
#define TIE_LIMIT 8192
/* Holds, in the same way, what "cowl apply --branch" has delivered; see tools/git/delivered.h. */
#define DELIVERED_FOLDER "cowl-delivered"

/* Gives the branch's short name, or NULL if the session is tied to none. */
int store_tied_branch(struct store *store, char **ret);

/* The bases in DELIVERED_FOLDER, each with its path as its origin. */
struct deliveries {
	struct record *items;
	size_t count;
};

int store_deliveries(struct store *store, struct deliveries *out);
void deliveries_free(struct deliveries *deliveries);
