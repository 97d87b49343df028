#include "tools/tui/reading_place.h"

#include "tools/tui/shown_diffs.h"

/* A shorter line, such as a closing brace, says nothing without a neighbour. */
#define TELLING_LENGTH 12
#define NOT_FOUND SIZE_MAX

void reading_place_free(struct reading_place *place)
{
	for (size_t i = 0; i < countof(place->texts); i++)
		buf_free(&place->texts[i]);
	free(place->part);
	*place = (struct reading_place){ 0 };
}

static const struct cell *main_cell(const struct document_row *row)
{
	return &row->cells[row->cells[1].line ? 1 : 0];
}

/* @which is 0 for the line before, 1 for @line itself and 2 for the one after. NULL at an end. */
static const struct diff_line *neighbour(const struct file_diff *diff, const struct diff_line *line,
					 size_t which)
{
	size_t index = (size_t)(line - diff->lines) + which - 1;

	return index < diff->line_count ? &diff->lines[index] : NULL;
}

/* A hunk's title stands for its first changed line, and a remark for the line above it. */
static size_t row_to_keep(const struct document *document, size_t row)
{
	const struct document_row *rows = document->rows;
	const uint32_t part = rows[row].part;

	if (rows[row].kind == ROW_HUNK) {
		while (!row_has_lines(&rows[row]) || main_cell(&rows[row])->line->sign == ' ')
			row++;
		return row;
	}
	while (row && rows[row].part == part && !row_has_lines(&rows[row]))
		row--;
	return rows[row].part == part && row_has_lines(&rows[row]) ? row : NOT_FOUND;
}

void reading_place_take(struct reading_place *place, const struct document *document,
			struct position position)
{
	if (place->is_set || position.cursor >= document->count)
		return;
	*place = (struct reading_place){ true, .position = position };

	const struct document_part *part = document_part_at(document, position.cursor);
	if (!part)
		return;

	const size_t row = row_to_keep(document, position.cursor);
	place->part = xstrdup(part->name);
	place->part_index = part - document->parts;
	if (row == NOT_FOUND) {
		for (size_t i = position.cursor; i && document_part_at(document, i - 1) == part; i--)
			place->rows_below++;
		return;
	}

	const struct cell *cell = main_cell(&document->rows[row]);
	place->old_number = cell->line->old_number;
	place->new_number = cell->line->new_number;
	place->from = cell->from;
	place->on_title = row > position.cursor;
	place->rows_below = place->on_title ? 0 : position.cursor - row;
	for (size_t i = 0; i < countof(place->texts); i++) {
		const struct diff_line *line = neighbour(&part->shown->diff, cell->line, i);

		if (line)
			buf_add(&place->texts[i], line->text, line->length);
	}
}

static bool has_text(const struct diff_line *line, const struct buf *text)
{
	return line && line->length == text->length && memcmp(line->text, text->data, text->length) == 0;
}

/* The lower, the likelier that @line is the one: first by its text and its neighbours', then by its number.
 */
static uint64_t unlikeness(const struct reading_place *place, const struct file_diff *diff,
			   const struct diff_line *line)
{
	const uint32_t wanted = place->new_number ?: place->old_number;
	const uint32_t number = place->new_number ? line->new_number : line->old_number;
	uint64_t likeness = 0;

	for (size_t i = 0; place->text_may_differ && i < countof(place->texts); i++)
		if (has_text(neighbour(diff, line, i), &place->texts[i]))
			likeness += i == 1 && line->length >= TELLING_LENGTH ? 3 : 1;
	return (likeness < 2 ? 6 : 5 - likeness) << 32 | (!number           ? UINT32_MAX
							  : number > wanted ? number - wanted
									    : wanted - number);
}

static size_t find_line(const struct reading_place *place, const struct document *document, size_t first)
{
	const struct document_part *part = document_part_at(document, first);
	uint64_t least = UINT64_MAX;
	size_t best = NOT_FOUND;

	for (size_t i = first; i < document->count && document->rows[i].part == document->rows[first].part;
	     i++) {
		const struct document_row *row = &document->rows[i];

		for (const struct cell *cell = row->cells; row_has_lines(row) && cell < row->cells + 2;
		     cell++) {
			if (!cell->line || cell->from > place->from)
				continue;

			uint64_t found = unlikeness(place, &part->shown->diff, cell->line);
			if (found < least || (found == least && cell->from && best == i - 1)) {
				least = found;
				best = i;
			}
		}
	}
	return best;
}

/* The first row of the part. Among several of one name, as in a conflict, it goes by the index. */
static size_t find_part(const struct reading_place *place, const struct document *document)
{
	size_t index = place->part_index;

	if (index >= document->part_count || !streq(document->parts[index].name, place->part))
		for (index = 0;
		     index < document->part_count && !streq(document->parts[index].name, place->part);)
			index++;
	for (size_t i = 0; i < document->count; i++)
		if (document->rows[i].part == index + 1)
			return i;
	return NOT_FOUND;
}

static size_t find_cursor(const struct reading_place *place, const struct document *document, size_t height)
{
	size_t row = place->part ? find_part(place, document) : NOT_FOUND;

	if (row != NOT_FOUND && (place->old_number || place->new_number))
		row = find_line(place, document, row);
	if (row == NOT_FOUND)
		return row;
	for (size_t up = 0; place->on_title && up <= row && up < height / 2; up++)
		if (document->rows[row - up].kind == ROW_HUNK)
			return row - up;
	return row + place->rows_below;
}

void reading_place_restore(struct reading_place *place, const struct document *document, int height,
			   struct position *position)
{
	const size_t rows = height > 0 ? height : 1;
	const size_t cursor = place->is_set ? find_cursor(place, document, rows) : NOT_FOUND;
	const size_t above = place->position.cursor - place->position.top;

	if (!place->is_set || (cursor == NOT_FOUND && place->part && document->incomplete))
		return;
	*position = place->position;
	if (cursor != NOT_FOUND)
		*position = (struct position){ cursor, cursor < above || (!position->top && cursor < rows)
							       ? 0
							       : cursor - above };
	reading_place_free(place);
}
