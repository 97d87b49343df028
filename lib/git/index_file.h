/* Reads git's index file, versions 2 to 4, for the two things that cowl-fs must know without running git. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

#define GIT_INDEX_LIMIT (1024UL * 1024 * 1024)

/* Adds the paths in the host's index, sorted and relative to the work tree. With a split index this includes
 * paths removed since it was split. A missing index adds none. */
int git_index_paths(const char *git_dir, struct strings *out);
/* Whether two index files stage the same things, and so differ only in cached times and sizes. False if
 * either cannot be read. */
bool git_index_same_staging(const struct buf *a, const struct buf *b);
