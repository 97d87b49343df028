/* Gets syntax colour for the review screen from a program of the user's: git's interactive.diffFilter, bat or
 * delta. It runs beside the screen on one block of a file at a time, and nothing here waits for it. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"
#include "tools/tui/confined.h"
#include "tools/tui/screen.h"

/* One version of a file. Start it as { text, name }. */
struct syntax_text {
	const struct buf *text;
	const char *name;
	/* One for each byte, as colours_read() gives them; NULL until the first has come. */
	uint8_t *colours;
	/* For each block, how many highlighters have been tried on it. */
	uint8_t *tries;
	enum theme theme;
};

/* Start it as { 0 }. */
struct highlighting {
	struct highlighter *highlighters;
	size_t count;
	struct syntax_run *run;
	struct highlighter_rights rights;
};

/* @filter is the user's diff filter, or NULL. Programs in the project are passed over. */
void syntax_open(struct highlighting *syntax, const char *filter, const struct workspace *workspace);
void syntax_close(struct highlighting *syntax);
/* Whether there is a highlighter that has not failed. */
bool syntax_is_on(const struct highlighting *syntax);

/* Whether the line at @offset is yet to be coloured. If so, and it is not under way, starts on it in place
 * of whatever is. */
bool syntax_ask(struct highlighting *syntax, struct syntax_text *text, size_t offset);
/* Takes in what the highlighter has printed so far. Returns whether it still runs. */
bool syntax_collect(struct highlighting *syntax);
void syntax_text_free(struct highlighting *syntax, struct syntax_text *text);
