/* The steps of an undo that change the session, so that what was applied or discarded is pending again.
 * undo.c does the host's half. */
#pragma once

#include "tools/transaction/transaction.h"

struct session_undo {
	struct store *store;
	/* The transaction that is taken back, and the one that does so. */
	const struct transaction *done;
	const struct transaction *back;
	/* The session just after the first, and just before the second. */
	struct view *then;
	struct view *now;
	/* The files that it has changed again, starting from what was applied. */
	struct strings built_on;
};

void session_undo_free(struct session_undo *undo);

/* The two session_steps, with that as their context. */
int session_undo_look(struct edit *edit, void *context);
int session_undo_settle(struct edit *edit, void *context);
