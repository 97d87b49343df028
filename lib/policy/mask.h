/* Masks the credentials in command lines, for what is passed on to other people: the HTML report and exports.
 */
#pragma once

#include "lib/base/strings.h"

/* Puts "***" for each credential in the words of a command, or in a line of text that is given as one word.
 */
void mask_words(struct strings *words);
