/* The journal entries that concern some paths, under whatever names they have had. */
#pragma once

#include "lib/store/journal.h"
#include "tools/changes/pathspec.h"

/* Start it as { 0 }, then parse into its spec. */
struct trail {
	struct pathspec spec;
	struct former_name *names;
	size_t name_count;
};

#define auto_trail auto_with(trail_free)

/* Learns the earlier names. Without this, only the typed paths match. */
int trail_trace(struct trail *trail, struct store *store);
/* A rename of a folder above a typed path concerns it too. */
bool trail_concerns(struct trail *trail, const struct journal_entry *entry);
void trail_free(struct trail *trail);
