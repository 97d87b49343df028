#include "tools/tui/theme.h"

#include <ctype.h>
#include <curses.h>
#include <sys/param.h>

#define FIRST_GREY 232

/* By enum shade: the colours of the terminal's palette, and for a dark theme what is added to the background.
 */
static const struct {
	short dark;
	short light;
	uint8_t added[3];
} shades[] = {
	{ -1, -1 },
	{ 22, 194, { 0, 28, 4 } },
	{ 28, 157, { 0, 80, 16 } },
	{ 52, 224, { 44, 0, 2 } },
	{ 124, 217, { 120, 4, 10 } },
	{ 23, 195, { 0, 14, 44 } },
	{ 53, 189, { 24, 0, 40 } },
};

static bool coloured;
static enum theme theme;
/* The terminal's answer about its background. */
static enum {
	ANSWER_NOT_DUE,
	ANSWER_DUE,
	ANSWER_COMING
} answer_state;
static char answer[64];
/* Red, green and blue of a dark background that the terminal has named. */
static int background[3];
static bool has_dark_background;

void theme_open(void)
{
	const char *no_colour = getenv("NO_COLOR");

	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
}

bool theme_has_colour(void)
{
	return coloured;
}

void theme_set_shades(bool on)
{
	for (size_t i = 1; has_dark_background && i < countof(shades); i++)
		if (on)
			printf("\033]4;%d;rgb:%02x/%02x/%02x\033\\", shades[i].dark,
			       MIN(background[0] + shades[i].added[0], 255),
			       MIN(background[1] + shades[i].added[1], 255),
			       MIN(background[2] + shades[i].added[2], 255));
		else
			printf("\033]104;%d\033\\", shades[i].dark);
	fflush(stdout);
}

void theme_ask(void)
{
	const char *setting = getenv("COLORFGBG");
	const char *last = setting ? strrchr(setting, ';') : NULL;

	if (!coloured || COLORS < 256)
		return;
	if (last && isdigit((unsigned char)last[1]))
		theme = streq(last, ";7") || streq(last, ";15") ? THEME_LIGHT : THEME_DARK;
	answer_state = ANSWER_DUE;
	fputs("\033]11;?\033\\", stdout);
	fflush(stdout);
}

enum theme theme_now(void)
{
	return theme;
}

/* "11;rgb:RRRR/GGGG/BBBB", of which the first two digits of each part are enough. */
static void read_theme(const char *text)
{
	static const int weights[] = { 30, 59, 11 };
	int brightness = 0;

	for (size_t i = 0; i < countof(weights); i++) {
		text = strchr(text, i ? '/' : ':');
		if (!text++ || !*text)
			return;
		background[i] = (int)strtol((char[]){ text[0], text[1], 0 }, NULL, 16);
		brightness += weights[i] * background[i];
	}
	theme = brightness > 100 * 128 ? THEME_LIGHT : THEME_DARK;
	has_dark_background = theme == THEME_DARK;
	theme_set_shades(true);
}

bool theme_begin_answer(void)
{
	if (answer_state != ANSWER_DUE)
		return false;
	answer_state = ANSWER_COMING;
	return true;
}

bool theme_take_answer(wint_t code)
{
	size_t length = strlen(answer);

	if (answer_state != ANSWER_COMING)
		return false;
	if (code && code < 0x80 && strchr("0123456789abcdefABCDEFrg;:/\033", (int)code) &&
	    length + 1 < sizeof(answer)) {
		answer[length] = (char)code;
		return true;
	}
	answer_state = ANSWER_NOT_DUE;
	read_theme(answer);
	return code == '\a' || code == '\\';
}

/* The terminal's own background and palette suit it whether it is light or dark. Yellow suits only one. */
int theme_pair(int tint, int colour, int shade)
{
	static const short tints[] = { -1,         -1,       -1, COLOR_RED, COLOR_GREEN, COLOR_MAGENTA,
				       COLOR_CYAN, COLOR_RED };
	int front = colour && colour < COLORS ? colour : tints[tint];
	int back = theme == THEME_DARK ? shades[shade].dark : shades[shade].light;

	/* Themes draw comments in a faint grey, but a review has to read them. */
	if (theme && (front >= FIRST_GREY || front == 59 || front == 102))
		front = theme == THEME_DARK ? 247 : 242;

	int pair = coloured && (front >= 0 || shade) ? alloc_pair(front, back) : 0;
	return pair > 0 ? pair : 0;
}
