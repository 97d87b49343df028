/* Remembers which line the reader is on, so that the review screen can return there when a document has been
 * made again: at another width, with other context, or after the running session changed the file. */
#pragma once

#include "tools/tui/pane.h"

/* Start it as { 0 }. */
struct reading_place {
	bool is_set;
	/* Set by the caller. Otherwise the line has kept its number. */
	bool text_may_differ;
	struct position position;
	/* The rest is set if the cursor was at a line of a diff, or near one. */
	char *part;
	size_t part_index;
	uint32_t old_number;
	uint32_t new_number;
	uint32_t from;
	/* The line before, the line and the line after. */
	struct buf texts[3];
	/* The cursor was on the title of its hunk, or else so many rows below it. */
	bool on_title;
	size_t rows_below;
};

/* Does nothing if it is set already, or the document is empty. */
void reading_place_take(struct reading_place *place, const struct document *document,
			struct position position);
/* Sets @position, for a screen of @height rows, and frees the place; unless it is in what is yet to come of
 * the document. */
void reading_place_restore(struct reading_place *place, const struct document *document, int height,
			   struct position *position);
void reading_place_free(struct reading_place *place);
