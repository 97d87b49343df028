#include "tools/tui/pane.h"

#include "tools/text/words.h"
#include "tools/tui/glyph.h"
#include "tools/tui/marks.h"
#include "tools/tui/shown_diffs.h"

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

/* How the text of one line is drawn. */
struct look {
	int tint;
	int shade;
	/* Added for a changed word. */
	int word;
	/* One for each byte of the line, or NULL. */
	const uint8_t *colours;
};

/* What the rows of one hunk share. */
struct drawing {
	const struct overlay *overlay;
	bool has_two_numbers;
	const struct document_part *part;
	const char *decisions;
	int hunk;
	char decision;
};

/* Without a shade, only its colour tells a removed or moved line from the others, so it gets no more. */
static struct look look_of(const struct drawing *drawing, const struct diff_line *line)
{
	const struct document_part *part = drawing->part;
	const struct syntax_text *side = &part->shown->sides[line->sign != '-'];
	const bool moved = moved_at(part->moved, line);
	const bool shaded = drawing->overlay->syntax && theme_now() != THEME_UNKNOWN;
	struct look look = { TINT_PLAIN, 0, EMPHASIS_REVERSE };

	if (line->sign == '+')
		look = (struct look){ moved ? TINT_CYAN : TINT_GREEN, moved ? SHADE_MOVED_HERE : SHADE_ADDED,
				      SHADE_ADDED_WORD };
	else if (line->sign == '-')
		look = (struct look){ moved ? TINT_YELLOW : TINT_RED,
				      moved ? SHADE_MOVED_AWAY : SHADE_REMOVED, SHADE_REMOVED_WORD };
	if (!shaded)
		look = (struct look){ look.tint, 0, EMPHASIS_REVERSE };
	if (side->colours && (shaded || (line->sign != '-' && !moved)))
		look.colours = side->colours + (line->text - side->text->data);
	return look;
}

static void draw_text(struct pen *pen, struct look look, const struct cell *cell, const char *query)
{
	size_t length = query ? strlen(query) : 0;
	ssize_t match =
		length ? cell_find(cell, cell->from >= length ? cell->from - length + 1 : 0, query) : -1;
	struct changed_words words;

	words_compare(cell->line, cell->partner, &words);
	pen->origin = pen->x;
	for (size_t at = cell->from, bytes; at < cell->to; at += bytes) {
		int style = look.shade ? TINT_PLAIN : look.tint;

		if (words_cover(&words, at))
			style |= look.word;
		else if (look.colours)
			style |= STYLE_COLOUR(look.colours[at]);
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

/* The rest of a wrapped line has no numbers, but keeps its sign unless a shade tells as much. */
static void draw_line(struct pen *pen, const struct drawing *drawing, const struct cell *cell)
{
	const struct look look = look_of(drawing, cell->line);
	int style = look.shade ? TINT_PLAIN : look.tint;

	if (drawing->overlay->syntax && !look.shade && cell->line->sign != ' ')
		style |= EMPHASIS_REVERSE;
	pen->shade = look.shade;
	pen_print(pen, cell->from ? TINT_DIM : style, "%c",
		  cell->from && look.shade ? ' ' : cell->line->sign);
	draw_text(pen, look, cell, drawing->overlay->query);
	pen_fill(pen, look.shade ? pen->end : 0);
}

static void draw_split(struct pen *pen, const struct drawing *drawing, const struct document_row *row)
{
	int middle = pen->x + (pen->end - pen->x - 1) / 2;
	struct pen halves[] = { { pen->y, pen->x, middle }, { pen->y, middle + 1, pen->end } };

	screen_divider(middle, pen->y, pen->y + 1);
	for (size_t side = 0; side < 2; side++) {
		const struct cell *cell = &row->cells[side];

		if (!cell->line)
			continue;
		draw_number(&halves[side], row, cell, side ? cell->line->new_number : cell->line->old_number);
		draw_line(&halves[side], drawing, cell);
	}
}

static void draw_row(struct pen *pen, const struct drawing *drawing, const struct document_row *row)
{
	const struct cell *cell = &row->cells[0];

	if (row->kind == ROW_SPLIT) {
		draw_split(pen, drawing, row);
		return;
	}
	if (row->kind == ROW_UNIFIED) {
		if (drawing->has_two_numbers)
			draw_number(pen, row, cell, cell->line->old_number);
		draw_number(pen, row, cell, drawing->has_two_numbers ? cell->line->new_number : cell->line->new_number ?: cell->line->old_number);
		draw_line(pen, drawing, cell);
		return;
	}
	if (row->kind == ROW_HUNK && drawing->decision != DECIDE_LEAVE)
		pen_print(pen, decision_tint(drawing->decision) | EMPHASIS_BOLD, "[%s] ",
			  decision_name(drawing->decision));
	if (row->kind == ROW_REMARK)
		pen_print(pen, row->tint | EMPHASIS_REVERSE, " ");
	pen_fill(pen, pen->x + row->margin - (row->kind == ROW_REMARK));
	draw_text(pen, (struct look){ row->tint | (row->kind == ROW_FILE ? EMPHASIS_BOLD : 0) }, cell,
		  drawing->overlay->query);
	if (row->kind == ROW_FILE)
		pen_rule(pen);
}

static void go_to_row(struct drawing *drawing, const struct document *document, size_t index)
{
	const struct document_part *part = document_part_at(document, index);
	const struct document_row *row = &document->rows[index];
	const struct overlay *overlay = drawing->overlay;
	const int hunk = row->kind == ROW_REMARK ? NO_HUNK : row->hunk;

	if (part != drawing->part)
		drawing->decisions =
			part && overlay->decisions ? overlay->decisions(overlay->context, part) : "-";
	if (hunk == NO_HUNK || !part) {
		drawing->decision =
			(char)(row->kind == ROW_FILE ? decision_between(drawing->decisions, 0, SIZE_MAX)
						     : DECIDE_LEAVE);
	} else if (part != drawing->part || hunk != drawing->hunk) {
		const struct file_diff *diff = &part->shown->diff;

		drawing->decision = decision_between(drawing->decisions,
						     diff->lines[diff->hunks[hunk].first_line].ordinal,
						     hunk_end_ordinal(diff, &diff->hunks[hunk]));
	}
	drawing->part = part;
	drawing->hunk = hunk;
}

/* A bar runs along a hunk that is decided as a whole. In another, each line has its letter. */
static void draw_decision(struct pen *pen, const struct drawing *drawing, const struct document_row *row)
{
	char decision = drawing->decision;

	if (decision == DECIDE_MIXED && row->kind != ROW_FILE) {
		decision = DECIDE_LEAVE;
		for (const struct cell *cell = row->cells; row_has_lines(row) && cell < row->cells + 2;
		     cell++)
			if (decision == DECIDE_LEAVE && cell->line && cell->line->sign != ' ')
				decision = decision_at(drawing->decisions, cell->line->ordinal);
	}
	if (decision != DECIDE_LEAVE)
		pen_print(pen, decision_tint(decision), "%c",
			  row->kind == ROW_FILE || drawing->decision == DECIDE_MIXED ? decision : '|');
}

void pane_draw(const struct document *document, const struct position *position,
	       const struct overlay *overlay, struct box box)
{
	struct drawing drawing = { overlay, document_has_two_numbers(document), .decisions = "-" };

	for (size_t i = position->top; i < document->count && (ssize_t)(i - position->top) < box.height;
	     i++) {
		struct pen pen = { box.y + (int)(i - position->top), box.x, box.x + box.width };

		go_to_row(&drawing, document, i);
		if (overlay->show_cursor && i == position->cursor)
			pen_print(&pen, TINT_BOLD | EMPHASIS_REVERSE, ">");
		else if (i >= overlay->first && i < overlay->end)
			pen_print(&pen, TINT_CYAN | EMPHASIS_REVERSE, ":");
		else
			draw_decision(&pen, &drawing, &document->rows[i]);
		pen_fill(&pen, box.x + 1);
		draw_row(&pen, &drawing, &document->rows[i]);
	}
}
