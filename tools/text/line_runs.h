/* Tells which added line replaces which removed one, for the review screen and the report. They mark the
 * words that differ between the two, and put them side by side. */
#pragma once

#include "tools/text/hunks.h"

/* Consecutive lines of a hunk: one that stays, or some removed and then some added. Side by side they take
 * rows, and a line replaces the other of its row. */
struct line_run {
	const struct diff_line *removed;
	size_t removed_count;
	const struct diff_line *added;
	size_t added_count;
	const struct diff_line *end;
	/* A bit for each row that has a removed line, and an added one. With none, both fill the rows from
	 * the top. */
	uint64_t removed_rows;
	uint64_t added_rows;
};

/* For a line that stays, both counts are 0. */
struct line_run line_run_at(const struct diff_line *line, const struct diff_line *end);
/* Gives lines that are alike the same row, unless @run or its @diff is too long to do that between two keys.
 */
void line_run_align(struct line_run *run, const struct file_diff *diff);

size_t line_run_row(const struct line_run *run, const struct diff_line *line);
/* The line with @sign in @row, or NULL. */
const struct diff_line *line_run_line(const struct line_run *run, size_t row, char sign);
/* The line that @line replaced or was replaced by, or NULL. */
const struct diff_line *line_run_partner(const struct line_run *run, const struct diff_line *line);
