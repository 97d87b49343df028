/* Whether a session is done with, for the next plain run and for `gc`. */
#pragma once

#include "lib/store/store.h"

/* Whether an apply left it no unignored project change, and the jail has staged nothing since. If the journal
 * cannot be read, it is not. */
bool store_is_applied(struct store *store);
/* Whether a plain run starts a new session instead: this one is applied, and no note waits for its agent. */
bool session_is_finished(struct session *session);
