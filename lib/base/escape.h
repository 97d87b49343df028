/* Turns bytes from the jail into text that a terminal shows, or a shell takes, and never obeys. All that
 * prints such bytes uses it. */
#pragma once

#include "lib/base/buf.h"

/* Decodes one character. Returns its length in bytes, or 0 if @bytes does not start with valid UTF-8. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *ret_code);
bool utf8_valid(const char *bytes, size_t length);
/* The start of the character that the byte at @offset belongs to, where @text can be cut. */
size_t utf8_start(const char *text, size_t offset);
bool is_bidi_control(uint32_t code);

/* Appends @bytes with controls and broken UTF-8 as \n or \x1b, and invisible characters as \u202e.
 * The ASCII characters in @keep, which may be "", pass as they are. */
void escape_into(struct buf *out, const char *bytes, size_t length, const char *keep);
/* @text on one line. */
never_null char *escape_line(const char *text);

/* Appends @word in single quotes. */
void shell_quote(struct buf *out, const char *word);
