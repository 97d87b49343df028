/* Compares two texts line by line, and prints or chooses among the hunks. For all that shows a diff. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "lib/base/buf.h"

/* Larger files count as binary. Comparing takes memory for each line, and time for more than that. */
#define TEXT_LIMIT (128UL * 1024 * 1024)
#define TEXT_LINE_LIMIT 1000000
#define DEFAULT_CONTEXT 3
/* How many of its first bytes tell whether a file is binary. */
#define BINARY_PROBE 8000

struct diff_line {
	/* ' ', '-' or '+'. */
	char sign;
	/* From 1; 0 on the side that lacks the line. */
	uint32_t old_number;
	uint32_t new_number;
	/* How many added and removed lines come before it. */
	uint32_t ordinal;
	/* With its line break, which only a file's last line can lack. No NUL follows. */
	const char *text;
	size_t length;
};

struct hunk {
	/* As in a patch: with a count of 0, the start is the line before. */
	uint32_t old_start;
	uint32_t old_count;
	uint32_t new_start;
	uint32_t new_count;
	/* The function that it lies in, or "". */
	char *heading;
	/* Its part of the diff's lines. */
	size_t first_line;
	size_t line_count;
};

enum diff_form {
	DIFF_TEXT,
	/* These have no hunks. */
	DIFF_BINARY,
	/* The bytes of a side are gone, or may not be shown to whoever asks. */
	DIFF_UNAVAILABLE,
};

struct file_diff {
	/* Set by the caller: binary files are compared as text too. */
	bool as_text;
	/* Likewise: only @added and @removed are wanted, which is much quicker. There are then no hunks. */
	bool only_counts;
	/* The same: lines that differ only in white space count as unchanged. The hunks then make no patch.
	 */
	bool ignore_space;
	enum diff_form form;
	/* Only its name or mode changed. */
	bool same_bytes;
	/* Complete for DIFF_TEXT. A link's text is its target, and a folder has none. */
	struct buf before;
	struct buf after;
	struct hunk *hunks;
	size_t hunk_count;
	struct diff_line *lines;
	size_t line_count;
	size_t added;
	size_t removed;
};

#define auto_file_diff auto_with(file_diff_free)

/* Compares the two texts that the caller has put into @diff. Describes its failure. */
int file_diff_compute(struct file_diff *diff, unsigned context);
void file_diff_free(struct file_diff *diff);

/* Appends the old text with only the chosen changes made. @chosen has an entry for each added or removed
 * line, at its ordinal. */
void file_diff_choose_lines(const struct file_diff *diff, const bool *chosen, struct buf *out);
/* Groups the same added and removed lines anew, with @context lines around them. Unless @breaks is NULL, a
 * hunk also ends before the unchanged lines that lead up to a line whose ordinal is set there. */
void file_diff_regroup(struct file_diff *diff, unsigned context, const bool *breaks);
/* The ordinal that follows the hunk's last added or removed line. */
size_t hunk_end_ordinal(const struct file_diff *diff, const struct hunk *hunk);
/* "@@ -1,3 +1,4 @@ heading", not escaped. */
never_null char *hunk_title(const struct hunk *hunk);
/* Prints one hunk as in a patch; on a terminal in colour, and escaped. */
void hunk_print(const struct file_diff *diff, const struct hunk *hunk, FILE *out);

/* Git's test: a NUL among the first bytes. */
bool looks_binary(const char *bytes, size_t length);
/* The same, but a few NULs do not hide what is otherwise text. A shell runs such a file. */
bool shows_as_binary(const char *bytes, size_t length);
size_t text_line_count(const char *text, size_t length);
/* Whether it has no more than TEXT_LINE_LIMIT lines. */
bool has_few_lines(const struct buf *text);
/* Neither binary nor over TEXT_LINE_LIMIT. */
bool is_comparable(const struct buf *text);
/* Initialises libgit2 once. That takes longer than most verbs do, so call it only just before using it. */
void libgit2_start(void);
