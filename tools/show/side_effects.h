/* What a session did beyond its own files, which no discard takes back; and what it was refused. */
#pragma once

#include "lib/store/journal.h"

/* Start it as { 0 }. Each list is in the order of first occurrence, has no repeats and is not escaped. */
struct reach {
	struct strings hosts;
	/* Paths as users see them. */
	struct strings shared;
	/* Paths and hosts. */
	struct strings refused;
	/* The options of `run` that would lift those refusals, where any would. */
	struct strings options;
	struct seen_text *seen;
};

#define auto_reach auto_with(reach_free)

/* From the journal entry @since on. */
int reach_collect(struct store *store, int64_t since, struct reach *reach);
void reach_free(struct reach *reach);
