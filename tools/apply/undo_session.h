/* The session's half of an undo. */
#pragma once

#include "tools/apply/transaction.h"

/* Makes pending again what @done had taken from the session, once @back has restored the host. */
int undo_in_session(struct edit *edit, struct store *store, const struct transaction *done,
		    const struct transaction *back);
