/* Picks the journal entries that concern some paths, under whatever names they have had, for log and
 * blame. */
#pragma once

#include "lib/store/journal.h"
#include "tools/changes/pathspec.h"

/* Start it as { 0 }, then parse into its spec. */
struct path_history {
	struct pathspec spec;
	struct former_name *names;
	size_t name_count;
};

/* Learns the earlier names. Without this, only the typed paths match. */
int path_history_trace(struct path_history *path_history, struct store *store);
/* A rename of a folder above a typed path concerns it too. */
bool path_history_concerns(struct path_history *path_history, const struct journal_entry *entry);
void path_history_free(struct path_history *path_history);
