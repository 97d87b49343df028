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

/* Draws from left to right on one line, and never at or past @end. */
struct pen {
	int y;
	int x;
	int end;
	/* For all that it draws. A reversed line has no tints. */
	int emphasis;
	/* Where tab stops are counted from. */
	int origin;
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
/* Blanks up to column @x. */
void pen_fill(struct pen *pen, int x);
