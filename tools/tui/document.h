/* Holds the notes and diffs that the review screen's wide pane shows, wrapped into rows so that nothing
 * lies off the screen. */
#pragma once

#include "lib/base/strings.h"
#include "tools/text/hunks.h"
#include "tools/ui/terminal.h"

#define NO_HUNK (-1)

/* A piece of one line. */
struct cell {
	/* NULL for a blank. */
	const struct diff_line *line;
	const struct diff_line *partner;
	uint32_t from;
	uint32_t to;
};

enum document_row_kind {
	ROW_NOTE,
	ROW_HUNK,
	ROW_UNIFIED,
	/* The only kind that uses the second cell. */
	ROW_SPLIT,
};

struct document_row {
	struct cell cells[2];
	/* Which of the markable hunks it belongs to, or NO_HUNK. */
	int hunk;
	uint8_t kind;
	uint8_t tint;
	/* A note's indentation, or the digits of a diff's line numbers. */
	uint8_t margin;
};

/* Start it as { width, side_by_side }. */
struct document {
	int width;
	bool side_by_side;
	struct document_row *rows;
	size_t count;
	/* Of the diff whose hunks can be marked; 0 if there is none. */
	size_t hunk_count;
	/* What the rows point into. */
	struct strings notes;
	struct file_diff *diffs;
	size_t diff_count;
};

#define auto_document auto_with(document_clear)

/* Leaves it empty, and fit for use at the same width. */
void document_clear(struct document *document);

/* One line of text. Its leading spaces indent all the rows that it takes. */
void document_note(struct document *document, enum tint tint, const char *format, ...) printf_like(3);
/* An empty row, unless it would be the first or follow another. */
void document_gap(struct document *document);
/* A patch that git wrote, as notes. */
void document_patch(struct document *document, const struct buf *text);
/* Takes over @diff and leaves it empty. */
void document_diff(struct document *document, struct file_diff *diff, bool markable);

/* The cells left for text beside a diff's line numbers. */
int document_text_width(const struct document *document, const struct document_row *row);
/* Where @query is next found in the cell's line, starting between @from and the cell's end; or -1. It ignores
 * case unless it has a capital. */
ssize_t cell_find(const struct cell *cell, size_t from, const char *query);
/* The first row from @start on, going by @step, in which a match begins; or -1. */
ssize_t document_find(const struct document *document, ssize_t start, int step, const char *query);
