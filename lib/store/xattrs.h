/* Extended attributes in the "user." namespace, for the daemon and the verbs.
 *
 * A set of them is a JSON object from name to value, both percent-encoded. A record stores only the session's
 * changes, with null for a removal. The rest are read from the host file that it began as, so apply merges.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/store/store.h"

#define XATTR_NAMESPACE "user."

never_null char *xattr_encode(const void *bytes, size_t length);
/* Appends the bytes to @out. */
void xattr_decode(const char *text, struct buf *out);

/* Those of the host's @path, which may be NULL. The set is empty if they cannot be read. */
never_null json_t *xattrs_on_host(const char *path);
/* The session's changes. */
int xattrs_read(struct store *store, const struct record *record, json_t **ret);
/* For the writer. */
int xattrs_store(struct store *store, const json_t *changes, struct content *ret);

void xattrs_overlay(json_t *set, const json_t *changes);
/* The changes that turn @from into @to. */
never_null json_t *xattrs_between(const json_t *from, const json_t *to);
/* What would change if the session's changes in @record were made to the host's @path. */
int xattrs_pending(struct store *store, const struct record *record, const char *path, json_t **ret);
/* Whether two versions of @path show the same attributes: 1, 0 or -errno. */
int xattrs_same(struct store *store, const struct record *a, const struct record *b, const char *path);
/* Makes @changes to the host's @path, following no link. */
int xattrs_apply(const json_t *changes, const char *path);
