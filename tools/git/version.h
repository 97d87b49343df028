/* One version of a file: a record of the session or of the host, or bytes that were put together. Merging
 * gives one, and apply, sync and git take it. */
#pragma once

#include "lib/store/store.h"
#include "lib/store/view.h"

struct version {
	/* Type and permissions; 0 means that nothing is there. */
	uint32_t mode;
	struct store *store;
	/* Describes the file, and gives its bytes unless @bytes does. */
	const struct record *record;
	const struct buf *bytes;
};

/* Flags of a record of whose host file the jail saw nothing, and of one of which it did not see all. */
#define RECORD_WITHHELD (RECORD_SUBSTITUTED | RECORD_UNREADABLE)
#define RECORD_DISGUISED (RECORD_WITHHELD | RECORD_SCRUBBED)

static inline struct version version_of(struct store *store, const struct record *record)
{
	return (struct version){ record->mode, store, record };
}

static inline int64_t version_size(const struct version *version)
{
	return version->bytes ? (int64_t)version->bytes->length : version->record->size;
}

static inline int64_t base_node(struct view *view, const char *path)
{
	const struct record *base = view_base(view, path);

	return base ? base->id : 0;
}

/* These describe nothing. */

static inline int version_read(const struct version *version, size_t limit, struct buf *out)
{
	if (!version->bytes)
		return record_read(version->store, version->record, limit, out);
	buf_add(out, buf_text(version->bytes), version->bytes->length);
	return 0;
}

int version_write_to(const struct version *version, int fd);

/* The same into the new file @path, with the folders above it. */
int version_write_file(const struct version *version, const char *path);
