/* Finds which command last touched each changed file, for status, the summary and the review. */
#pragma once

#include "lib/store/journal.h"
#include "tools/changes/changes.h"
#include "tools/show/credits.h"

/* Start it as { 0 }. */
struct authors {
	struct commands commands;
	/* A command's id, or 0, for each change of the set. */
	int64_t *ids;
	/* Likewise, or NULL if the session has no tool calls. */
	struct credit *credit_of;
	struct credits credits;
};

/* Reads the journal backwards, only as far as the changes that are @wanted need. */
int authors_find(const struct changes *changes, bool (*wanted)(const struct change *change),
		 struct authors *authors);
void authors_free(struct authors *authors);
/* Its tool call, as in "turn 3, Edit", or else its command; NULL if that is not known, or was not looked for.
 * Not escaped. */
char *author_text(const struct authors *authors, const struct changes *changes, const struct change *change,
		  size_t limit);
