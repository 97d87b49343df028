/* What a session did beyond its own files, which no discard takes back; and what it was refused. */
#pragma once

#include "lib/store/journal.h"

/* Start it as { 0 }. Each list is in the order of first occurrence, has no repeats and is not escaped. */
struct side_effects {
	struct strings hosts;
	/* Paths as users see them. */
	struct strings shared;
	/* Paths and hosts. */
	struct strings refused;
	/* The options of `run` that would lift those refusals, where any would. */
	struct strings options;
	struct seen_text *seen;
};

#define auto_side_effects auto_with(side_effects_free)

/* From the journal entry @since on. */
int side_effects_collect(struct store *store, int64_t since, struct side_effects *effects);
void side_effects_free(struct side_effects *effects);
