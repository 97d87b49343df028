/* Finds which words differ between an old line and the new one that replaced it, for the review screen and
 * the report. */
#pragma once

#include "tools/text/hunks.h"

#define WORD_LIMIT 128

/* Ranges of bytes, in rising order. */
struct changed_words {
	struct {
		size_t from;
		size_t to;
	} items[WORD_LIMIT];
	size_t count;
};

bool is_word_byte(char byte);
/* The words of @line that @other lacks. None if @other is NULL, or so different that marks would not help. */
void words_compare(const struct diff_line *line, const struct diff_line *other, struct changed_words *ret);
bool words_cover(const struct changed_words *words, size_t offset);
