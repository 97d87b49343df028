/* Opens a session's store, which is its database and its content, and reads the bytes of its files. The
 * daemon and every verb start here. One store is one connection, and is not for use by two threads at once.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/session/session.h"
#include "lib/store/record.h"

#define STORE_FORMAT 2

/* A point is a journal entry's number N: the state just before N. */
#define POINT_START 1

struct store;

#define auto_store auto_with(store_close)

/* Creates the database if the session has none. Refuses a newer format by name. */
int store_open(struct session *session, struct store **ret);
void store_close(struct store **store);
struct session *store_session(const struct store *store);

/* The point that is now. A running daemon first commits all it has, mapped pages included, and starts new
 * versions, so the state at this point stays as it is whatever the jail does next. */
int store_now(struct store *store, int64_t *ret_point);

/* Keeps pruning away from the versions at the points from @first to @last, until the descriptor that it
 * returns is closed. Call it before reading their rows. */
int store_pin(struct store *store, int64_t first, int64_t last);

/* A file's bytes, wherever they lie. For a record with RECORD_ON_HOST these give -ESTALE if the host's file
 * has changed, and for one with RECORD_PRUNED, -ENODATA. A link's bytes are its target. */
ssize_t record_pread(struct store *store, const struct record *record, void *bytes, size_t length,
		     off_t offset);
/* Appends them to @out; -EFBIG if there are more than @limit. */
int record_read(struct store *store, const struct record *record, size_t limit, struct buf *out);
/* Writes them to the empty regular file @fd. Holes stay holes. */
int record_write_to(struct store *store, const struct record *record, int fd);
/* Whether the host changed the large file that @record began as before the store had copied it. */
bool record_is_lost(struct store *store, const struct record *record);
/* 1 if both are of one type and hold the same bytes, 0 if not or if either's are lost, or -errno. */
int record_same_content(struct store *store, const struct record *a, const struct record *b);

/* The same, where their permissions must be equal too. */
static inline int records_match(struct store *store, const struct record *a, const struct record *b)
{
	return a->mode == b->mode ? record_same_content(store, a, b) : 0;
}
