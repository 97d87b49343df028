/* Holds the notes and diffs that the review screen's wide pane shows, wrapped into rows so that nothing
 * lies off the screen. */
#pragma once

#include "lib/base/strings.h"
#include "tools/text/moved.h"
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
	/* The title of one file among several. */
	ROW_FILE,
	/* A note to the agent. */
	ROW_REMARK,
	ROW_HUNK,
	ROW_UNIFIED,
	/* The only kind that uses the second cell. */
	ROW_SPLIT,
};

struct document_row {
	struct cell cells[2];
	/* Which hunk of its part's diff it belongs to, or NO_HUNK. For a remark, its number. */
	int hunk;
	/* Which part it belongs to, from 1; or 0. */
	uint32_t part;
	uint8_t kind;
	uint8_t tint;
	/* A note's indentation, or the digits of a diff's line numbers. */
	uint8_t margin;
};

/* What the keys that mark can do in a part. */
enum part_marking {
	/* They mark the whole item, if there is one. */
	PART_WHOLE,
	PART_LINES,
	/* It leaves out some of the change, so they first show all of it. */
	PART_NARROWED,
};

/* The rows about one file. */
struct document_part {
	/* Owned by the document. */
	char *name;
	/* The file, if notes can be written on it here; else NULL. */
	const char *path;
	enum part_marking marking;
	/* The pending change that it is about, and the file of a commit that it shows. Either may be NULL. */
	const struct item *item;
	const struct commit_file *committed;
	/* It takes one line until the user opens it. */
	bool closed;
	/* NULL if it has no lines. */
	struct shown_diff *shown;
	const struct moved_blocks *moved;
};

/* A note to the agent, to be shown after the new text's line @line, or with 0 before the diff. */
struct remark {
	uint32_t line;
	int number;
	enum tint tint;
	char *text;
};

/* Start it as { width, side_by_side }. */
struct document {
	int width;
	bool side_by_side;
	struct document_row *rows;
	size_t count;
	/* What the rows point into, besides diffs. */
	struct strings notes;
	struct document_part *parts;
	size_t part_count;
	/* Those of the last part. */
	struct remark *remarks;
	size_t remark_count;
	/* More is to come: @pending once the worker has compared it, or else at the next try. */
	bool incomplete;
	struct shown_diff *pending;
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
/* The rows that follow belong to the new part, which stays where it is until the next is added. */
struct document_part *document_add_part(struct document *document, const char *name);
void document_file_title(struct document *document, enum tint tint, const char *format, ...) printf_like(3);
/* Keeps @remark, and its text, for document_diff(). */
void document_add_remark(struct document *document, struct remark remark);
/* Adds the remarks, each at its line or else first. @diff must outlive the rows. It and @moved may be NULL.
 */
void document_diff(struct document *document, const struct file_diff *diff, const struct moved_blocks *moved);

/* NULL if there is no such row, or it belongs to no part. */
struct document_part *document_part_at(const struct document *document, size_t row);
static inline bool row_has_lines(const struct document_row *row)
{
	return row->kind == ROW_UNIFIED || row->kind == ROW_SPLIT;
}

bool document_has_two_numbers(const struct document *document);
/* The cells left for text beside a diff's line numbers. */
int document_text_width(const struct document *document, const struct document_row *row);
/* Where @query is next found in the cell's line, starting between @from and the cell's end; or -1. It ignores
 * case unless it has a capital. */
ssize_t cell_find(const struct cell *cell, size_t from, const char *query);
/* The first row from @start on, going by @step, in which a match begins; or -1. */
ssize_t document_find(const struct document *document, ssize_t start, int step, const char *query);
