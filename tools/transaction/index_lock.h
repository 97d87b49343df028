/* Replaces a repository's index, for transaction.c. Git's lock is held from before the refs move until the
 * new index is in place, so that nobody commits from half of the change. The lock names its transaction,
 * which is how recovery knows it from the user's own. */
#pragma once

#include "tools/transaction/transaction.h"

/* Takes the lock and writes the new index beside the old. */
int index_prepare(const struct transaction *transaction, const struct git_step *step);
/* Notes the times of the new files in it, and has it on disk. */
int index_complete(const struct transaction *transaction, const struct git_step *step);
/* Puts it in place or drops it, and gives up the lock. Runs no git, and may be repeated after a kill. */
int index_release(const struct transaction *transaction, const struct git_step *step, bool install);
