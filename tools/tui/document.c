#include "tools/tui/document.h"

#include <ctype.h>

#include "tools/show/describe.h"
#include "tools/text/line_runs.h"
#include "tools/tui/glyph.h"

#define NARROWEST_TEXT 8
/* A narrower document gives each line one number, and not that of both sides. */
#define TWO_NUMBERS_WIDTH 60

/* What all rows of one diff share. */
struct document_layout {
	struct document *document;
	struct document_row row;
	bool hide_cr;
	const struct moved_blocks *moved;
};

static void drop_remarks(struct document *document)
{
	for (size_t i = 0; i < document->remark_count; i++)
		free(document->remarks[i].text);
	free(take(document->remarks));
	document->remark_count = 0;
}

void document_clear(struct document *document)
{
	for (size_t i = 0; i < document->part_count; i++)
		free(document->parts[i].name);
	drop_remarks(document);
	free(document->parts);
	free(document->rows);
	strings_free(&document->notes);
	*document = (struct document){ document->width, document->side_by_side };
}

struct document_part *document_add_part(struct document *document, const char *name)
{
	struct document_part *part = array_push(document->parts, document->part_count);

	drop_remarks(document);
	part->name = xstrdup(name);
	return part;
}

struct document_part *document_part_at(const struct document *document, size_t row)
{
	return row < document->count && document->rows[row].part
		       ? &document->parts[document->rows[row].part - 1]
		       : NULL;
}

void document_add_remark(struct document *document, struct remark remark)
{
	*array_push(document->remarks, document->remark_count) = remark;
}

bool document_has_two_numbers(const struct document *document)
{
	return document->width >= TWO_NUMBERS_WIDTH;
}

int document_text_width(const struct document *document, const struct document_row *row)
{
	/* The first column is the cursor's. The last stays free, or an accent could not join the letter
	 * before. */
	int width = document->width - 2 - row->margin;

	if (row->kind == ROW_UNIFIED)
		width -= document_has_two_numbers(document) ? row->margin + 3 : 2;
	else if (row->kind == ROW_SPLIT)
		width = (document->width - 3) / 2 - row->margin - 2;
	return width > NARROWEST_TEXT ? width : NARROWEST_TEXT;
}

/* A line of the document's own, in one allocation with its text. */
static const struct diff_line *keep_text(struct document *document, const char *text, size_t length)
{
	struct diff_line *line = xalloc(sizeof(*line) + length + 1);

	*line = (struct diff_line){ .text = memcpy(line + 1, text, length), .length = length };
	strings_push(&document->notes, (char *)line);
	return line;
}

/* How much of @text goes into a row: up to a space, unless that leaves much of the row empty. */
static size_t row_length(const char *text, size_t length, int width)
{
	size_t fits = text_fit(text, length, width);
	const char *space = fits < length ? memrchr(text, ' ', fits) : NULL;

	return space && (size_t)(space - text) > fits / 2 ? (size_t)(space + 1 - text) : fits;
}

static void add_note(struct document *document, struct document_row row, const char *text, size_t length)
{
	const struct diff_line *line = keep_text(document, text, length);
	size_t from = 0;

	row.part = document->part_count;
	do {
		size_t fits = row_length(text + from, length - from, document_text_width(document, &row));

		row.cells[0] = (struct cell){ line, NULL, from, from + fits };
		*array_push(document->rows, document->count) = row;
		from += fits;
	} while (from < length);
}

void document_note(struct document *document, enum tint tint, const char *format, ...)
{
	auto_free char *text = xformat_rest(format, format);

	size_t indent = strspn(text, " ");
	indent = indent < (size_t)document->width / 2 && indent < UINT8_MAX ? indent : 0;
	add_note(document, (struct document_row){ .hunk = NO_HUNK, .tint = tint, .margin = indent },
		 text + indent, strlen(text + indent));
}

void document_file_title(struct document *document, enum tint tint, const char *format, ...)
{
	auto_free char *text = xformat_rest(format, format);

	add_note(document, (struct document_row){ .hunk = NO_HUNK, .kind = ROW_FILE, .tint = tint }, text,
		 strlen(text));
}

static void add_remark(struct document *document, const struct remark *remark)
{
	const struct document_row row = {
		.hunk = remark->number, .kind = ROW_REMARK, .tint = remark->tint, .margin = 2
	};

	for (const char *line = remark->text, *end; *line; line = end + (*end != 0)) {
		end = strchrnul(line, '\n');
		add_note(document, row, line, end - line);
	}
}

void document_gap(struct document *document)
{
	const struct document_row *last = document->count ? &document->rows[document->count - 1] : NULL;

	if (last && (last->kind != ROW_NOTE || last->cells[0].line->length))
		add_note(document, (struct document_row){ .hunk = NO_HUNK }, "", 0);
}

void document_patch(struct document *document, const struct buf *text)
{
	const char *end = buf_text(text) + text->length;

	for (const char *line = buf_text(text), *stop; line < end; line = stop + 1) {
		struct document_row row = { .hunk = NO_HUNK, .tint = patch_line_tint(line) };

		stop = memchr(line, '\n', end - line);
		stop = stop ? stop : end;
		add_note(document, row, line, stop - line);
	}
}

static bool ends_with(const struct diff_line *line, const char *ending)
{
	size_t length = strlen(ending);

	return line->length >= length && memcmp(line->text + line->length - length, ending, length) == 0;
}

/* Moves @cell on to the next piece of its line, or blanks it if none is left. */
static bool next_piece(const struct document_layout *layout, struct cell *cell, bool first)
{
	const struct diff_line *line = cell->line;
	if (!line)
		return false;

	size_t length = line->length - (ends_with(line, "\n") ? 1 + layout->hide_cr : 0);
	if (!first && cell->to == length) {
		cell->line = NULL;
		return false;
	}
	cell->from = cell->to;
	cell->to += row_length(line->text + cell->from, length - cell->from,
			       document_text_width(layout->document, &layout->row));
	return true;
}

/* Says where a moved block came from or went, above its first line. A moved line replaces none. */
static struct cell start_cell(const struct document_layout *layout, const struct line_run *run,
			      const struct diff_line *line)
{
	const struct diff_line *partner = line ? line_run_partner(run, line) : NULL;
	const struct moved_block *block = line ? moved_at(layout->moved, line) : NULL;

	if (block && block->ordinal == line->ordinal) {
		auto_free char *text = moved_describe(block, line);
		const struct document_row row = { .hunk = layout->row.hunk,
						  .tint = line->sign == '+' ? TINT_CYAN : TINT_YELLOW,
						  .margin = layout->row.margin + 1 };

		add_note(layout->document, row, text, strlen(text));
	}
	return (struct cell){ line, block || (partner && moved_at(layout->moved, partner)) ? NULL : partner };
}

static void add_lines(const struct document_layout *layout, const struct line_run *run,
		      const struct diff_line *left, const struct diff_line *right)
{
	struct document_row row = layout->row;
	bool unended = (left && !ends_with(left, "\n")) || (right && !ends_with(right, "\n"));

	row.cells[0] = start_cell(layout, run, left);
	row.cells[1] = start_cell(layout, run, right);
	for (bool first = true;; first = false) {
		bool more_left = next_piece(layout, &row.cells[0], first);
		bool more_right = next_piece(layout, &row.cells[1], first);

		if (!more_left && !more_right)
			break;
		*array_push(layout->document->rows, layout->document->count) = row;
	}
	if (unended) {
		const char *side = "";

		if (left && right && ends_with(left, "\n") != ends_with(right, "\n"))
			side = ends_with(left, "\n") ? " on the right" : " on the left";
		auto_free char *text = xformat("\\ no line break at the end%s", side);
		add_note(layout->document, (struct document_row){ .hunk = row.hunk, .tint = TINT_DIM }, text,
			 strlen(text));
	}

	const struct document *document = layout->document;
	const uint32_t number = right ? right->new_number : left ? left->new_number : 0;
	for (size_t i = 0; number && i < document->remark_count; i++)
		if (document->remarks[i].line == number)
			add_remark(layout->document, &document->remarks[i]);
}

static void add_run(const struct document_layout *layout, const struct line_run *run)
{
	if (layout->row.kind == ROW_UNIFIED) {
		for (const struct diff_line *line = run->removed; line < run->end; line++)
			add_lines(layout, run, line, NULL);
		return;
	}
	if (!run->removed_count && !run->added_count)
		add_lines(layout, run, run->removed, run->removed);
	for (size_t row = 0; line_run_line(run, row, '-') || line_run_line(run, row, '+'); row++)
		add_lines(layout, run, line_run_line(run, row, '-'), line_run_line(run, row, '+'));
}

static void add_hunk(const struct document_layout *layout, const struct file_diff *diff,
		     const struct hunk *hunk)
{
	struct document *document = layout->document;
	const struct diff_line *line = diff->lines + hunk->first_line;
	const struct diff_line *end = line + hunk->line_count;
	auto_free char *title = hunk_title(hunk);
	struct cell cell = { keep_text(document, title, strlen(title)), NULL, 0, strlen(title) };

	*array_push(document->rows, document->count) =
		(struct document_row){ { cell }, layout->row.hunk, layout->row.part, ROW_HUNK, TINT_CYAN };
	while (line < end) {
		struct line_run run = line_run_at(line, end);

		line_run_align(&run, diff);
		add_run(layout, &run);
		line = run.end;
	}
}

static bool all_crlf(const struct file_diff *diff)
{
	size_t ended = 0;

	for (size_t i = 0; i < diff->line_count; i++) {
		if (ends_with(&diff->lines[i], "\r\n"))
			ended++;
		else if (ends_with(&diff->lines[i], "\n"))
			return false;
	}
	return ended > 0;
}

static bool shows_line(const struct file_diff *diff, uint32_t number)
{
	for (size_t i = 0; diff && i < diff->hunk_count; i++)
		if (number >= diff->hunks[i].new_start &&
		    number - diff->hunks[i].new_start < diff->hunks[i].new_count)
			return true;
	return false;
}

void document_diff(struct document *document, const struct file_diff *diff, const struct moved_blocks *moved)
{
	static const struct moved_blocks none;

	for (size_t i = 0; i < document->remark_count; i++)
		if (!shows_line(diff, document->remarks[i].line))
			add_remark(document, &document->remarks[i]);
	if (!diff)
		return;

	struct document_layout layout = { document,
					  { .part = document->part_count, .kind = ROW_UNIFIED },
					  all_crlf(diff),
					  moved ?: &none };
	if (diff->hunk_count) {
		const struct hunk *last = &diff->hunks[diff->hunk_count - 1];
		uint32_t old_end = last->old_start + last->old_count;
		uint32_t new_end = last->new_start + last->new_count;

		layout.row.margin = snprintf(NULL, 0, "%2u", old_end > new_end ? old_end : new_end);
	}
	if (document->side_by_side && diff->before.length && diff->after.length)
		layout.row.kind = ROW_SPLIT;
	if (layout.hide_cr)
		document_note(document, TINT_DIM, "Lines end in CRLF.");
	for (size_t i = 0; i < diff->hunk_count; i++) {
		if (!document->count || document->rows[document->count - 1].kind != ROW_FILE)
			document_gap(document);
		layout.row.hunk = (int)i;
		add_hunk(&layout, diff, &diff->hunks[i]);
	}
}

ssize_t cell_find(const struct cell *cell, size_t from, const char *query)
{
	size_t length = strlen(query);
	bool exact = false;

	for (const char *at = query; *at; at++)
		exact |= isascii(*at) && isupper(*at);
	for (; length && cell->line && from < cell->to && from + length <= cell->line->length; from++)
		if ((exact ? strncmp : strncasecmp)(cell->line->text + from, query, length) == 0)
			return (ssize_t)from;
	return -1;
}

ssize_t document_find(const struct document *document, ssize_t start, int step, const char *query)
{
	for (ssize_t i = start; i >= 0 && i < (ssize_t)document->count; i += step)
		for (const struct cell *cell = document->rows[i].cells; cell < document->rows[i].cells + 2;
		     cell++)
			if (cell_find(cell, cell->from, query) >= 0)
				return i;
	return -1;
}
