/* Whether a session is done with: the next plain run then starts a new one, and `gc` may remove it. */
#pragma once

#include "lib/store/store.h"

/* Whether an apply left it no unignored project change, and the jail has staged nothing since. If the journal
 * cannot be read, it is not. */
bool store_is_applied(struct store *store);
