/* Works out from the journal which turns have been rolled back or reverted, for turns.c. */
#pragma once

#include "lib/store/turns.h"

/* Sets taken_back in each. */
int turns_find_taken_back(struct store *store, struct turns *turns);
