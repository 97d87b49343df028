/* Takes a part of a change line by line, where a three-way merge fails only because lines that are taken lie
 * next to lines that are not. For partial applies and `apply --per-turn`. */
#pragma once

#include "tools/git/tree.h"

/* Of the lines in which @start differs from @goal, changes those that the step from @before to @after
 * changes too. Gives @start if there are none, or if a side is no text. @ret may be one of the others. */
int entry_take_lines(struct repo *repo, const struct git_entry *start, const struct git_entry *goal,
		     const struct git_entry *before, const struct git_entry *after, struct git_entry *ret);
