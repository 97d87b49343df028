/* Reads the colours out of what a syntax highlighter prints, for the review screen. Only colours are taken:
 * the text on the screen is always the file's own, whatever the highlighter makes of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* @printed is the highlighter's version of the line @text. Sets one entry of @colours for each byte of
 * @text, to an index in the terminal's 256 colours or to 0 for none. All are 0 if the two differ in more than
 * escapes, white space and control characters. @current carries the colour from one line to the next. */
void colours_read(const char *printed, size_t printed_length, const char *text, size_t length,
		  uint8_t *current, uint8_t *colours);
