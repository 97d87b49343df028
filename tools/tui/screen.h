/* Draws on the terminal and reads its keys through ncurses, for the review screen. Whatever is drawn
 * through a pen is shown, never obeyed. */
#pragma once

#include "tools/ui/terminal.h"

#define CONTROL(letter) ((letter)&0x1f)

/* Keys that are no characters. They lie past the last code point. */
enum key {
	PRESS_NONE = 0,
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACKSPACE,
	PRESS_CLICK,
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	/* Ctrl-C, or the terminal has gone. Once it has come, it is all that comes. */
	PRESS_QUIT,
};

struct input {
	/* A character or an enum key. */
	int key;
	/* For the mouse. */
	int x;
	int y;
};

/* Added to a tint. */
enum emphasis {
	EMPHASIS_REVERSE = 1 << 8,
	EMPHASIS_UNDERLINE = 1 << 9,
	EMPHASIS_BOLD = 1 << 10,
};

/* Added to a tint as well: what lies behind the text, where the theme is known. */
enum shade {
	SHADE_ADDED = 1 << 12,
	SHADE_ADDED_WORD = 2 << 12,
	SHADE_REMOVED = 3 << 12,
	SHADE_REMOVED_WORD = 4 << 12,
	SHADE_MOVED_HERE = 5 << 12,
	SHADE_MOVED_AWAY = 6 << 12,
};

/* Added too: one of the terminal's 256 colours in place of the tint's, unless it is 0. */
#define STYLE_COLOUR(index) ((index) << 16)

/* The terminal's background. Unknown also if it has too few colours for shades. */
enum theme {
	THEME_UNKNOWN,
	THEME_DARK,
	THEME_LIGHT,
};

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

bool screen_has_colour(void);
/* Asks the terminal for its background. The answer comes among the keys, if ever. */
void screen_ask_theme(void);
enum theme screen_theme(void);
/* While it is on, a line break in pasted text comes as a space, and not as Enter. */
void screen_expect_paste(bool on);

int screen_width(void);
int screen_height(void);
void screen_clear(void);
void screen_show(void);
void screen_divider(int x, int from_y, int to_y);

/* Waits for a key. Gives PRESS_NONE after @timeout_ms, unless that is negative, after a resize, and when
 * @other_fd, unless that is negative, is readable. */
struct input screen_read(int timeout_ms, int other_fd);
/* Whether a key is waiting, so that drawing can be skipped. */
bool screen_has_input(void);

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
