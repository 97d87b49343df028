#include "lib/store/applied.h"

#include "lib/base/error.h"
#include "lib/store/notes.h"

enum latest {
	LATEST_IS_APPLY = 1,
	LATEST_IS_WORK,
};

static int classify(const struct journal_entry *entry, void *unused)
{
	/* A change with a rule went to a shared file. */
	return entry->op == OP_APPLY ? LATEST_IS_APPLY : entry->rule ? 0 : LATEST_IS_WORK;
}

/* The journal is asked, and no run clears the mark, since the jail may work on during an apply, or be killed.
 */
bool store_is_applied(struct store *store)
{
	const struct journal_query query = { .ops = OP_BIT(OP_APPLY) | OPS_THAT_CHANGE_FILES,
					     .newest_first = true };
	int r = session_was_applied(store_session(store)) ? journal_each(store, &query, classify, NULL)
							  : LATEST_IS_WORK;

	if (r < 0)
		error_clear();
	return r == 0 || r == LATEST_IS_APPLY;
}

bool session_is_finished(struct session *session)
{
	auto_store struct store *store = NULL;
	auto_notes struct user_notes notes = { 0 };

	return session_was_applied(session) && store_open(session, &store) == 0 && store_is_applied(store) &&
	       notes_waiting(store, &notes) == 0 && !notes.count;
}
