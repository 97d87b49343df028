/* Follows the modes that a command's output switches in the terminal emulator, such as the alternate screen
 * and mouse reports, so that they can be switched back if the command is killed. */
#pragma once

#include "lib/base/buf.h"

/* Start it as { 0 }. */
struct modes {
	/* The unfinished sequence after an escape, which may be split between two reads. */
	char sequence[48];
	size_t length;
	bool in_sequence;
	/* A bit for each mode that is not as a shell expects it. */
	uint32_t switched;
	unsigned keyboard_levels;
	bool keys_modified;
	bool keypad;
	bool styled;
};

void modes_follow(struct modes *screen, const char *bytes, size_t length);
/* Appends what returns the terminal to normal; nothing, if the command has cleaned up. */
void modes_undo(const struct modes *screen, struct buf *out);
