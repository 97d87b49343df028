/* Reads the versions of one changed file, to compare them. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/text/hunks.h"

/* Fills @diff, which starts as { 0 }, and describes failure. */
int change_diff(struct changes *changes, const struct change *change, unsigned context,
		struct file_diff *diff);
/* The first half of that: reads the two texts, or sets the form that says why not. */
int change_read_texts(struct changes *changes, const struct change *change, struct file_diff *diff);
/* Whether the jail is asking, and may not read the change's bytes. */
bool change_is_withheld(const struct changes *changes, const struct change *change);
