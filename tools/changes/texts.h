/* Reads the two versions of one changed file and compares them, for all that shows or counts its lines. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/text/hunks.h"

/* Fills @diff, which starts as { 0 }, and describes failure. */
int change_diff(struct changes *changes, const struct change *change, unsigned context,
		struct file_diff *diff);
/* The first half of that: reads the two texts, or sets the form that says why not. */
int change_read_texts(struct changes *changes, const struct change *change, struct file_diff *diff);

struct change_size {
	size_t files;
	size_t added;
	size_t removed;
};

/* Adds @change to @sum. Describes failure. */
int change_measure(struct changes *changes, const struct change *change, struct change_size *sum);
/* Whether the jail is asking, and may not read the change's bytes. */
bool change_is_withheld(const struct changes *changes, const struct change *change);
