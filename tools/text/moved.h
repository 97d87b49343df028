/* Finds blocks of lines that were removed in one place and added unchanged in another, within a file or
 * between files, for the review screen and the report. */
#pragma once

#include "tools/text/hunks.h"

/* What is kept of a diff's added and removed lines, so that the diff itself can be freed. */
struct changed_lines {
	/* Set by the caller, and not owned. Blocks refer to the file by it. */
	const char *name;
	struct changed_line *items;
	size_t count;
};

struct moved_block {
	/* The ordinal of its first line; the others follow. */
	uint32_t ordinal;
	uint32_t count;
	/* Where removed lines went, or where added ones were. The name is NULL for the same file. */
	uint32_t other_number;
	const char *other_name;
};

/* Of one file, in order. The caller frees the items. */
struct moved_blocks {
	struct moved_block *items;
	size_t count;
};

/* The caller frees the items. */
void changed_lines_take(const struct file_diff *diff, struct changed_lines *lines);
/* Fills one entry of @ret, which start as { 0 }, for each of the @count @files. */
void moved_find(const struct changed_lines *files, size_t count, struct moved_blocks *ret);
/* The block that holds @line, or NULL. */
const struct moved_block *moved_at(const struct moved_blocks *blocks, const struct diff_line *line);
/* "8 lines moved from src/a.c:12", for the block that holds @line. Not escaped. */
never_null char *moved_describe(const struct moved_block *block, const struct diff_line *line);
