/* Reads the lists that come with cowl, under data/. A line that starts with '#' is a comment. Failures are
 * described. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/strings.h"

/* Adds the lines of the file @name, but for empty ones. */
int datafile_lines(const char *name, struct strings *out);

/* A file of words in sections, each of which starts with a line "[TITLE]". Start it as { 0 }. */
struct datafile_words {
	struct buf text;
	char *at;
};

int datafile_words_open(const char *name, struct datafile_words *file);
void datafile_words_close(struct datafile_words *file);
/* The next title, or NULL at the end. Titles and words last until the file is closed. */
const char *datafile_next_section(struct datafile_words *file);
/* The next word, or NULL at the end of the section. */
const char *datafile_next_word(struct datafile_words *file);
