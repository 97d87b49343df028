/* Works out how many cells of the terminal a text takes once it is escaped, for the review screen. */
#pragma once

#include <wchar.h>

#include "lib/base/buf.h"

struct glyph {
	size_t bytes;
	int width;
	/* The character to draw, or 0 if @spelling stands in for it. */
	wchar_t character;
	/* Spaces for a tab, or the escape for what a terminal would obey or not show. */
	char spelling[12];
};

/* The first character of @text, which is not empty, when drawn @column cells into its line. */
struct glyph glyph_at(const char *text, size_t length, int column);
int text_width(const char *text);
/* How many bytes of @text fit into @width cells: at least one character, if there is one. */
size_t text_fit(const char *text, size_t length, int width);
