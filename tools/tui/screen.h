/* Draws on the terminal through ncurses, for the review screen. Whatever is drawn
 * through a pen is shown, never obeyed. */
#pragma once

#include "tools/tui/keyboard.h"
#include "tools/tui/theme.h"

/* Added to a tint. */
enum emphasis {
	EMPHASIS_REVERSE = 1 << 8,
	EMPHASIS_UNDERLINE = 1 << 9,
	EMPHASIS_BOLD = 1 << 10,
};

/* Added to a tint as well: one of the terminal's 256 colours in place of the tint's, unless it is 0. */
#define STYLE_COLOUR(index) ((index) << 16)

/* Draws from left to right on one line, and never at or past @end. */
struct pen {
	int y;
	int x;
	int end;
	/* For all that it draws. A reversed line has no tints. */
	int emphasis;
	/* Where tab stops are counted from. */
	int origin;
	/* For all that has no shade of its own. */
	int shade;
};

/* Describes failure. */
int screen_open(void);
void screen_close(void);
/* Hands the terminal to something else; the next screen_show() takes it back. */
void screen_pause(void);

int screen_width(void);
int screen_height(void);
void screen_clear(void);
void screen_show(void);
void screen_divider(int x, int from_y, int to_y);

/* @style is a tint, with any emphasis. */
void pen_bytes(struct pen *pen, int style, const char *text, size_t length);
void pen_print(struct pen *pen, int style, const char *format, ...) printf_like(3);
/* Like pen_print() of one text, but what does not fit loses its start instead of its end. */
void pen_tail(struct pen *pen, int style, const char *text);
/* The same for one that loses its end, and shows that it has. */
void pen_head(struct pen *pen, int style, const char *text);
/* After a blank, a line to the end. */
void pen_rule(struct pen *pen);
/* Blanks up to column @x. */
void pen_fill(struct pen *pen, int x);
