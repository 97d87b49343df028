/* Leaves the stashes that hold a hidden file out of the jail's list, by changing what it sees of the three
 * files in which git keeps that list. The stashes' objects stay readable. */
#pragma once

#include "lib/policy/paths.h"

struct stashes;

never_null struct stashes *stashes_new(void);
void stashes_free(struct stashes *stashes);

/* Whether @path is named like one of those three files. */
bool is_stash_list(const char *path);
/* If a stash of that file's repository must be left out, sets @verdict to hide the file or to filter it. */
void stashes_decide(const struct paths *paths, const char *path, struct verdict *verdict);
/* Appends the @text of the file at @path as the verdict's @filter leaves it. */
void stashes_filter(const char *path, const char *filter, const struct buf *text, struct buf *out);
