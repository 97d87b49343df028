#include "tools/tui/pane.h"

#include "tools/text/words.h"
#include "tools/tui/glyph.h"
#include "tools/tui/marks.h"

#define WHEEL_ROWS 3

static size_t shifted(size_t row, ssize_t by, size_t last)
{
	ssize_t target = (ssize_t)row + by;

	return target < 0 ? 0 : (size_t)target > last ? last : (size_t)target;
}

static int rows_to_scroll(int key, int height)
{
	switch (key) {
	case PRESS_PAGE_DOWN:
	case CONTROL('f'):
		return height;
	case PRESS_PAGE_UP:
	case CONTROL('b'):
		return -height;
	case CONTROL('d'):
		return height / 2;
	case CONTROL('u'):
		return -height / 2;
	case PRESS_WHEEL_DOWN:
		return WHEEL_ROWS;
	case PRESS_WHEEL_UP:
		return -WHEEL_ROWS;
	default:
		return 0;
	}
}

bool position_move(struct position *position, int key, size_t count, int height)
{
	size_t last = count ? count - 1 : 0;
	int rows = rows_to_scroll(key, height);

	if (rows)
		position->top = shifted(position->top, rows, last);
	else if (key == PRESS_DOWN || key == 'j')
		rows = 1;
	else if (key == PRESS_UP || key == 'k')
		rows = -1;
	else if (key == PRESS_HOME || key == 'g')
		position->cursor = 0;
	else if (key == PRESS_END || key == 'G')
		position->cursor = last;
	else
		return false;
	position->cursor = shifted(position->cursor, rows, last);
	return true;
}

void position_settle(struct position *position, size_t count, int height)
{
	size_t rows = height > 0 ? height : 1;

	if (position->cursor >= count)
		position->cursor = count ? count - 1 : 0;
	if (position->top + rows > count)
		position->top = count > rows ? count - rows : 0;
	if (position->top > position->cursor)
		position->top = position->cursor;
	if (position->top + rows <= position->cursor)
		position->top = position->cursor + 1 - rows;
}

enum tint decision_tint(char decision)
{
	if (decision == DECIDE_APPLY)
		return TINT_GREEN;
	return decision == DECIDE_DISCARD ? TINT_RED : TINT_YELLOW;
}

static void draw_text(struct pen *pen, int tint, const struct cell *cell, const char *query)
{
	size_t length = query ? strlen(query) : 0;
	ssize_t match =
		length ? cell_find(cell, cell->from >= length ? cell->from - length + 1 : 0, query) : -1;
	struct changed_words words;

	words_compare(cell->line, cell->partner, &words);
	pen->origin = pen->x;
	for (size_t at = cell->from, bytes; at < cell->to; at += bytes) {
		int style = words_cover(&words, at) ? tint | EMPHASIS_REVERSE : tint;

		if (match >= 0 && at >= match + length)
			match = cell_find(cell, at, query);
		if (match >= 0 && (ssize_t)at >= match)
			style = TINT_CYAN | EMPHASIS_REVERSE | EMPHASIS_BOLD;
		bytes = glyph_at(cell->line->text + at, cell->to - at, 0).bytes;
		pen_bytes(pen, style, cell->line->text + at, bytes);
	}
}

static void draw_number(struct pen *pen, const struct document_row *row, const struct cell *cell,
			uint32_t number)
{
	if (number && !cell->from)
		pen_print(pen, TINT_DIM, "%*u ", row->margin, number);
	else
		pen_fill(pen, pen->x + row->margin + 1);
}

/* The rest of a wrapped line has no numbers, but keeps its sign. */
static void draw_line(struct pen *pen, const struct cell *cell, const char *query)
{
	char sign = cell->line->sign;
	int tint = sign == '+' ? TINT_GREEN : sign == '-' ? TINT_RED : TINT_PLAIN;

	pen_print(pen, cell->from ? TINT_DIM : tint, "%c", sign);
	draw_text(pen, tint, cell, query);
}

static void draw_split(struct pen *pen, const struct document_row *row, const char *query)
{
	int middle = pen->x + (pen->end - pen->x - 1) / 2;
	struct pen halves[] = { { pen->y, pen->x, middle }, { pen->y, middle + 1, pen->end } };

	screen_divider(middle, pen->y, pen->y + 1);
	for (size_t side = 0; side < 2; side++) {
		const struct cell *cell = &row->cells[side];

		if (!cell->line)
			continue;
		draw_number(&halves[side], row, cell, side ? cell->line->new_number : cell->line->old_number);
		draw_line(&halves[side], cell, query);
	}
}

static void draw_row(struct pen *pen, const struct document_row *row, char decision, const char *query)
{
	const struct cell *cell = &row->cells[0];

	if (row->kind == ROW_SPLIT) {
		draw_split(pen, row, query);
	} else if (row->kind == ROW_UNIFIED) {
		draw_number(pen, row, cell, cell->line->old_number);
		draw_number(pen, row, cell, cell->line->new_number);
		draw_line(pen, cell, query);
	} else {
		if (row->kind == ROW_HUNK && decision != DECIDE_LEAVE)
			pen_print(pen, decision_tint(decision) | EMPHASIS_BOLD, "[%s] ",
				  decision_name(decision));
		pen_fill(pen, pen->x + row->margin);
		draw_text(pen, row->tint, cell, query);
	}
}

void pane_draw(const struct document *document, const struct position *position,
	       const struct overlay *overlay, struct box box)
{
	for (size_t i = position->top; i < document->count && (ssize_t)(i - position->top) < box.height;
	     i++) {
		const struct document_row *row = &document->rows[i];
		struct pen pen = { box.y + (int)(i - position->top), box.x, box.x + box.width };
		char decision = DECIDE_LEAVE;

		if (overlay->hunk_marks && row->hunk != NO_HUNK)
			decision = overlay->hunk_marks[row->hunk];
		if (overlay->show_cursor && i == position->cursor)
			pen_print(&pen, TINT_BOLD | EMPHASIS_REVERSE, ">");
		else if (decision != DECIDE_LEAVE)
			pen_print(&pen, decision_tint(decision), "|");
		pen_fill(&pen, box.x + 1);
		draw_row(&pen, row, decision, overlay->query);
	}
}
