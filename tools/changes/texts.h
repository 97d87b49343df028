/* Reads the versions of one changed file, to compare or to merge them. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/text/hunks.h"
#include "tools/text/merge.h"

/* Fills @diff, which starts as { 0 }, and describes failure. */
int change_diff(struct changes *changes, const struct change *change, unsigned context,
		struct file_diff *diff);
/* Whether the jail is asking, and may not read the change's bytes. */
bool change_is_withheld(const struct changes *changes, const struct change *change);

/* Merges the change's base, the host's file as it is now (at @from, for a rename) and the session's, or
 * @instead if that is not NULL. A mixed file is merged without its tokens; scrub_restore() puts them back. */
int change_merge(struct changes *changes, const struct change *change, const struct buf *instead,
		 enum merge_favor favor, struct buf *out);

/* The host's side of that merge. -EACCES if the session may not see it, -ENOENT if nothing is there, -EINVAL
 * if that is no regular file, -EFBIG. Describes nothing. */
int change_read_host(struct changes *changes, const struct change *change, struct buf *out);
/* Whether the session was kept from seeing the host's file of @mode at @path. */
bool host_file_is_hidden(const struct workspace *workspace, const char *path, mode_t mode);
