/* Three-way merging of one file. */
#pragma once

#include "tools/changes/changes.h"

/* What becomes of lines that both sides changed. */
enum merge_favor {
	MERGE_MARKERS,
	MERGE_MINE,
	MERGE_SESSION,
};

enum merge_outcome {
	MERGE_CLEAN,
	/* The result holds conflict markers. */
	MERGE_CONFLICTS,
	/* There is no result: a side is binary, too large, missing or not a regular file. */
	MERGE_IMPOSSIBLE,
};

/* Both append the result to @out and return an outcome, or -errno. */

int merge_texts(const struct buf *base, const struct buf *mine, const struct buf *session,
		enum merge_favor favor, struct buf *out);
/* Merges the change's base, the host's file as it is now (at @from, for a rename) and the session's, or
 * @instead if that is not NULL. A mixed file is merged without its tokens; scrub_restore() puts them back. */
int change_merge(struct changes *changes, const struct change *change, const struct buf *instead,
		 enum merge_favor favor, struct buf *out);

/* The host's side of that merge. -EACCES if the session may not see it, -ENOENT if nothing is there, -EINVAL
 * if that is no regular file, -EFBIG. Describes nothing. */
int change_read_host(struct changes *changes, const struct change *change, struct buf *out);
/* Whether the session was kept from seeing the host's file of @mode at @path. */
bool host_file_is_hidden(const struct workspace *workspace, const char *path, mode_t mode);
