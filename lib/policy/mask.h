/* Masks the credentials in command lines, for what is passed on to other people: the HTML report and exports.
 */
#pragma once

#include "lib/base/strings.h"

/* Puts "***" for each credential in the words of a command, or in a line of text that is given as one word.
 */
void mask_words(struct strings *words);
/* The same for any text, such as a prompt, of which it keeps about @limit bytes. */
never_null char *mask_text(const char *text, size_t limit);
