/* The journal's checkpoints, at a cost that does not grow with the rest of it. */
#pragma once

#include "lib/store/journal.h"

/* Like journal_each(), oldest first. An entry has only its number, time, rule and detail. */
int checkpoints_each(struct store *store, int (*visit)(const struct journal_entry *entry, void *context),
		     void *context);
