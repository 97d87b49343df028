/* Finds which words differ between an old line and the new one that replaced it, for the review screen and
 * the report. */
#pragma once

#include "tools/text/hunks.h"

#define WORD_LIMIT 128

/* Ranges of bytes, in rising order. */
struct changed_words {
	struct {
		size_t from;
		size_t to;
	} items[WORD_LIMIT];
	size_t count;
};

/* The words of @line that @other lacks. None if @other is NULL, or so different that marks would not help. */
void words_compare(const struct diff_line *line, const struct diff_line *other, struct changed_words *ret);
bool words_cover(const struct changed_words *words, size_t offset);

/* Consecutive lines of a hunk: one that stays, or some removed and then some added, which pair up in order.
 */
struct line_run {
	const struct diff_line *removed;
	size_t removed_count;
	const struct diff_line *added;
	size_t added_count;
	const struct diff_line *end;
};

/* For a line that stays, both counts are 0. */
struct line_run line_run_at(const struct diff_line *line, const struct diff_line *end);
/* The line that @line of the run replaced or was replaced by, or NULL. */
const struct diff_line *line_run_partner(const struct line_run *run, const struct diff_line *line);
