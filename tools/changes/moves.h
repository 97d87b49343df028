/* Follows a path through the renames in the journal. changes.c needs that for a file that was moved and then
 * saved as editors do, by replacing it; revert, for a file that was moved before or after it was changed. */
#pragma once

#include "lib/store/journal.h"

/* Start it as { 0 }. */
struct moves {
	/* Oldest first. */
	struct move *items;
	size_t count;
};

#define auto_moves auto_with(moves_free)

/* A journal_visitor, which adds @entry if it is a rename. */
int moves_add(const struct journal_entry *entry, void *moves);
void moves_free(struct moves *moves);
/* The name at the point @to of what was called @path at the point @from, which may be the later one. */
never_null char *moves_follow(const struct moves *moves, int64_t from, int64_t to, const char *path);
