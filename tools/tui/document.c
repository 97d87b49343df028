#include "tools/tui/document.h"

#include <ctype.h>

#include "tools/show/describe.h"
#include "tools/text/words.h"
#include "tools/tui/glyph.h"

#define NARROWEST_TEXT 8

/* What all rows of one diff share. */
struct document_layout {
	struct document *document;
	struct document_row row;
	bool hide_cr;
};

void document_clear(struct document *document)
{
	for (size_t i = 0; i < document->diff_count; i++)
		file_diff_free(&document->diffs[i]);
	free(document->diffs);
	free(document->rows);
	strings_free(&document->notes);
	*document = (struct document){ document->width, document->side_by_side };
}

int document_text_width(const struct document *document, const struct document_row *row)
{
	/* The first column is the cursor's. The last stays free, or an accent could not join the letter
	 * before. */
	int width = document->width - 2 - row->margin;

	if (row->kind == ROW_UNIFIED)
		width -= row->margin + 3;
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

static void add_note(struct document *document, struct document_row row, const char *text, size_t length)
{
	const struct diff_line *line = keep_text(document, text, length);
	size_t from = 0;

	do {
		size_t fits = text_fit(text + from, length - from, document_text_width(document, &row));
		const char *space = from + fits < length ? memrchr(text + from, ' ', fits) : NULL;

		if (space && (size_t)(space - text - from) > fits / 2)
			fits = space + 1 - text - from;
		row.cells[0] = (struct cell){ line, NULL, from, from + fits };
		*array_push(document->rows, document->count) = row;
		from += fits;
	} while (from < length);
}

void document_note(struct document *document, enum tint tint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	auto_free char *text = xvformat(format, arguments);
	va_end(arguments);

	size_t indent = strspn(text, " ");
	indent = indent < (size_t)document->width / 2 && indent < UINT8_MAX ? indent : 0;
	add_note(document, (struct document_row){ .hunk = NO_HUNK, .tint = tint, .margin = indent },
		 text + indent, strlen(text + indent));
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
	cell->to += text_fit(line->text + cell->from, length - cell->from,
			     document_text_width(layout->document, &layout->row));
	return true;
}

static void add_lines(const struct document_layout *layout, const struct line_run *run,
		      const struct diff_line *left, const struct diff_line *right)
{
	struct document_row row = layout->row;
	bool unended = (left && !ends_with(left, "\n")) || (right && !ends_with(right, "\n"));

	row.cells[0] = (struct cell){ left, left ? line_run_partner(run, left) : NULL };
	row.cells[1] = (struct cell){ right, right ? line_run_partner(run, right) : NULL };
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
	for (size_t i = 0; i < run->removed_count || i < run->added_count; i++)
		add_lines(layout, run, i < run->removed_count ? run->removed + i : NULL,
			  i < run->added_count ? run->added + i : NULL);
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
		(struct document_row){ { cell }, layout->row.hunk, ROW_HUNK, TINT_CYAN };
	while (line < end) {
		struct line_run run = line_run_at(line, end);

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

void document_diff(struct document *document, struct file_diff *diff, bool markable)
{
	struct document_layout layout = { document,
					  { .hunk = NO_HUNK, .kind = ROW_UNIFIED },
					  all_crlf(diff) };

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
		document_gap(document);
		layout.row.hunk = markable ? (int)i : NO_HUNK;
		add_hunk(&layout, diff, &diff->hunks[i]);
	}
	if (markable)
		document->hunk_count = diff->hunk_count;
	*array_push(document->diffs, document->diff_count) = *diff;
	*diff = (struct file_diff){ 0 };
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
