/* Chooses the review screen's colours to suit the terminal's background. */
#pragma once

#include <wchar.h>

#include "tools/ui/terminal.h"

/* Added to a tint: what lies behind the text, where the theme is known. */
enum shade {
	SHADE_ADDED = 1 << 12,
	SHADE_ADDED_WORD = 2 << 12,
	SHADE_REMOVED = 3 << 12,
	SHADE_REMOVED_WORD = 4 << 12,
	SHADE_MOVED_HERE = 5 << 12,
	SHADE_MOVED_AWAY = 6 << 12,
};

/* The terminal's background. Unknown also if it has too few colours for shades. */
enum theme {
	THEME_UNKNOWN,
	THEME_DARK,
	THEME_LIGHT,
};

/* Once ncurses has the terminal. */
void theme_open(void);
bool theme_has_colour(void);
/* Asks the terminal for its background. The answer comes among the keys, if ever. */
void theme_ask(void);
enum theme theme_now(void);
/* Its letters must not act as keys, so these two return whether "ESC ]", and then @code, was part of it. */
bool theme_begin_answer(void);
bool theme_take_answer(wint_t code);

/* The palette's darkest colours are too strong to read code on, so they are changed while the screen shows.
 */
void theme_set_shades(bool on);
/* The colour pair of ncurses for @colour, or with 0 that of @tint, on the shade with that number. */
int theme_pair(int tint, int colour, int shade);
