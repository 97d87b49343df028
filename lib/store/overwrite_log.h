/* Lets the daemon overwrite a file where it lies without waiting for a commit.
 *
 * After a kill a session must open as it was between two operations. An overwrite survives a kill at once,
 * while the changes before it survive only once their batch is committed. So while such changes wait, the old
 * bytes are written here first, and whoever opens the store after a kill puts them back. */
#pragma once

#include "lib/store/db.h"

/* Keeps what @file holds in that range, as part of the open batch. */
int overwrite_log_add(struct store *store, const struct open_file *file, int64_t offset, int64_t length);
/* How much the open batch has added. */
int64_t overwrite_log_size(const struct store *store);

bool overwrite_log_exists(const struct store *store);
/* For the session's writer: takes back the overwrites of batches after counters.batch, and deletes the log.
 */
int overwrite_log_undo(struct store *store);
void overwrite_log_delete(const struct session *session);
void overwrite_log_close(struct store *store);
