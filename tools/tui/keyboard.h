/* Reads keys and the mouse for the review screen, between screen_open() and screen_close(). */
#pragma once

#include <stdbool.h>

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
	/* Ctrl-C, SIGTERM, or the terminal has gone. Once it has come, it is all that comes. */
	PRESS_QUIT,
};

struct input {
	/* A character or an enum key. */
	int key;
	/* For the mouse. */
	int x;
	int y;
};

void keyboard_open(void);
/* Ends the program if SIGTERM has come. */
void keyboard_close(void);

/* Waits for a key. Gives PRESS_NONE after @timeout_ms, unless that is negative, after a resize, and when
 * @other_fd, unless that is negative, is readable. */
struct input keyboard_read(int timeout_ms, int other_fd);
/* Whether a key is waiting, so that drawing can be skipped. */
bool keyboard_has_input(void);
/* While it is on, a line break in pasted text comes as a space, and not as Enter. */
void keyboard_expect_paste(bool on);
