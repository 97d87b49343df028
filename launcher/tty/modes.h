/* Follows the modes that a command's output switches in the terminal emulator, such as the alternate screen
 * and mouse reports, so that they can be switched back if the command is killed or the user detaches, and
 * switched again in a terminal that attaches. The relay, a detached run and `cowl attach` call it. */
#pragma once

#include "lib/base/buf.h"

#define MODES_KEYBOARD_LEVELS 16

/* The flags of the kitty keyboard protocol. The first are those below all that were pushed. */
struct keyboard_stack {
	unsigned flags[MODES_KEYBOARD_LEVELS + 1];
	unsigned levels;
};

/* Start it as { 0 }. */
struct modes {
	/* The unfinished sequence after an escape, which may be split between two reads. */
	char sequence[48];
	size_t length;
	bool in_sequence;
	/* A bit for each mode that is not as a shell expects it. */
	uint32_t switched;
	/* The main screen's and the alternate one's. */
	struct keyboard_stack keyboards[2];
	/* The level of modifyOtherKeys. */
	unsigned keys_modified;
	unsigned cursor_shape;
	bool keypad;
	bool styled;
	bool has_margins;
};

void modes_follow(struct modes *screen, const char *bytes, size_t length);
bool modes_on_alternate_screen(const struct modes *screen);
/* Appends what returns the terminal to normal; nothing, if the command has cleaned up. */
void modes_undo(const struct modes *screen, struct buf *out);
/* Appends what brings a normal terminal into these modes, but for those that a program sets as it draws. */
void modes_redo(const struct modes *screen, struct buf *out);
