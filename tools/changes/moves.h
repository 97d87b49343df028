/* Follows a path through the renames in the journal. changes.c needs that for a file that was moved and
 * then saved as editors do, by replacing it. */
#pragma once

#include "lib/base/strings.h"
#include "lib/store/store.h"

/* Start it as { STORE }. It is loaded at the first question. */
struct moves {
	struct store *store;
	/* Only renames between these points count; 0 sets no limit. */
	int64_t since;
	int64_t until;
	/* The old and the new path of each in turn, oldest first. */
	struct strings paths;
	bool loaded;
	size_t steps;
};

#define auto_moves auto_with(moves_free)

void moves_free(struct moves *moves);
/* Where renames have taken @path; NULL if nowhere, or if there are too many to follow. */
char *moves_follow(struct moves *moves, const char *path);
