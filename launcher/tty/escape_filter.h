/* Passes a command's output to the user's terminal without the escape sequences that act outside the window:
 * those that set the clipboard, send notifications, read or write files, print, or move the window.
 * A sequence is held back until it is complete and then passed or dropped whole, so the terminal never has to
 * agree with this parser on where a broken one ends. terminal.c calls it. */
#pragma once

#include "lib/base/buf.h"

enum terminal_rights {
	/* Text, colours and movement, for output that is shown again. The others are the values of
	 * --terminal. */
	TERMINAL_DRAWING,
	TERMINAL_WINDOW,
	/* Also setting the clipboard, notifications, and telling the current folder. */
	TERMINAL_DESKTOP,
	TERMINAL_ALL,
};

enum escape_state {
	IN_TEXT,
	/* After an escape, and any bytes from ' ' to '/'. */
	IN_ESCAPE,
	/* After "ESC [". */
	IN_CONTROL,
	/* After "ESC ]", "ESC P", "ESC _", "ESC ^" or "ESC X". */
	IN_STRING,
	/* After an escape in such a string. */
	IN_STRING_END,
};

/* Start it as { RIGHTS }. */
struct escape_filter {
	enum terminal_rights rights;
	/* Whether it has dropped a request to set the clipboard. */
	bool refused_clipboard;
	/* The base64 of each such request that it has passed, one a line; once there is too much, a line "!".
	 */
	struct buf copied;

	enum escape_state state;
	/* The unfinished UTF-8 character, or the unfinished sequence without its escape. */
	struct buf held;
	bool too_long;
	/* How many of tmux's wrappers lie around this output. */
	unsigned depth;
};

/* For a value of --terminal, or NULL. */
enum terminal_rights terminal_rights_named(const char *name);

/* Appends to @out what may be shown of the next @length bytes. */
void escape_filter_feed(struct escape_filter *filter, const char *bytes, size_t length, struct buf *out);
void escape_filter_free(struct escape_filter *filter);
