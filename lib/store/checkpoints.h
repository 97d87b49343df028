/* The checkpoints, found through their index. Implemented in journal.c. */
#pragma once

#include "lib/store/journal.h"

/* Like journal_each(), oldest first. */
int checkpoints_each(struct store *store, journal_visitor *visit, void *context);
