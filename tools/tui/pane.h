/* Scrolls through a list or a document, and draws a document, for the review screen. */
#pragma once

#include "tools/tui/document.h"
#include "tools/tui/screen.h"

struct box {
	int x;
	int y;
	int width;
	int height;
};

struct position {
	size_t cursor;
	/* The first row on the screen. */
	size_t top;
};

/* Obeys a key that moves among @count rows, @height at a time. Returns whether it was such a key. */
bool position_move(struct position *position, int key, size_t count, int height);
/* Scrolls so that the cursor is on a row, and on the screen. */
void position_settle(struct position *position, size_t count, int height);

/* What is drawn over a document. All may be 0. */
struct overlay {
	bool show_cursor;
	const char *query;
	/* Whether there is a highlighter, whose colours then take the place of plain red and green. */
	bool syntax;
	/* The selected rows. */
	size_t first;
	size_t end;
	/* Gives the decisions on a part's lines, as marks.h writes them. */
	const char *(*decisions)(const void *context, const struct document_part *part);
	const void *context;
};

void pane_draw(const struct document *document, const struct position *position,
	       const struct overlay *overlay, struct box box);
enum tint decision_tint(char decision);
