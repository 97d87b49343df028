/* Puts a command's words on one line, as one would type them. For all that shows a command, and for the
 * daemon, which names a run's turn so. No text from here is escaped. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

/* @word as a shell takes it. */
never_null char *word_quote(const char *word);
/* Cut to about @limit bytes, or with 0 whole. */
never_null char *words_text(const struct strings *words, size_t limit);
/* Cuts @text likewise, never within a character, and ends it with "..." if it was longer. */
void text_shorten(struct buf *text, size_t limit);
