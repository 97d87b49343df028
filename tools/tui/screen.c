#include "tools/tui/screen.h"

#define NCURSES_WIDECHAR 1
#include <ctype.h>
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "tools/tui/glyph.h"

#define ESCAPE_DELAY_MS 25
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
	{ 17, 195, { 0, 14, 44 } },
	{ 53, 189, { 24, 0, 40 } },
};

static SCREEN *terminal;
static bool coloured;
static bool quitting;
/* A key that screen_has_input() has taken from the terminal. */
static struct input waiting;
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
static bool pasting;

static void start_colours(void)
{
	const char *no_colour = getenv("NO_COLOR");

	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
}

bool screen_has_colour(void)
{
	return coloured;
}

static void send_sequence(const char *sequence)
{
	fputs(sequence, stdout);
	fflush(stdout);
}

/* The palette's darkest colours are too strong to read code on, so they are changed while the screen shows.
 */
static void soften_shades(bool soft)
{
	for (size_t i = 1; has_dark_background && i < countof(shades); i++)
		if (soft)
			printf("\033]4;%d;rgb:%02x/%02x/%02x\033\\", shades[i].dark,
			       MIN(background[0] + shades[i].added[0], 255),
			       MIN(background[1] + shades[i].added[1], 255),
			       MIN(background[2] + shades[i].added[2], 255));
		else
			printf("\033]104;%d\033\\", shades[i].dark);
	fflush(stdout);
}

void screen_ask_theme(void)
{
	const char *setting = getenv("COLORFGBG");
	const char *last = setting ? strrchr(setting, ';') : NULL;

	if (!coloured || COLORS < 256)
		return;
	if (last && isdigit((unsigned char)last[1]))
		theme = streq(last, ";7") || streq(last, ";15") ? THEME_LIGHT : THEME_DARK;
	answer_state = ANSWER_DUE;
	send_sequence("\033]11;?\033\\");
}

enum theme screen_theme(void)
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
	soften_shades(true);
}

/* The answer may come in pieces, and its letters must not act as keys. Returns whether @code was a part. */
static bool take_answer(wint_t code)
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

void screen_expect_paste(bool on)
{
	pasting = false;
	send_sequence(on ? "\033[?2004h" : "\033[?2004l");
}

int screen_open(void)
{
	const char *locale = setlocale(LC_CTYPE, NULL);
	const char *name = getenv("TERM");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_describe(0, "the review screen needs a terminal");
		hint("'cowl status' and 'cowl diff' print the same; 'cowl review --html FILE' writes a page");
		return -ENOTTY;
	}
	/* No locale at all is usual in containers, whose terminals speak UTF-8 all the same. */
	if (!locale || streq(locale, "C"))
		setlocale(LC_CTYPE, "C.UTF-8");
	terminal = name && !streq(name, "dumb") ? newterm(NULL, stdout, stdin) : NULL;
	if (!terminal) {
		error_describe(0, "cannot draw on a terminal of type '%s'", name ? name : "");
		hint("set TERM to a type that this system knows, such as xterm-256color");
		return -ENOTTY;
	}

	raw();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	start_colours();
	return 0;
}

void screen_pause(void)
{
	if (isendwin())
		return;
	soften_shades(false);
	endwin();
}

void screen_close(void)
{
	screen_pause();
	delscreen(take(terminal));
}

int screen_width(void)
{
	return COLS;
}

int screen_height(void)
{
	return LINES;
}

void screen_clear(void)
{
	if (isendwin()) {
		refresh();
		soften_shades(true);
	}
	erase();
}

void screen_show(void)
{
	refresh();
}

void screen_divider(int x, int from_y, int to_y)
{
	attrset(A_DIM);
	mvvline_set(from_y, x, WACS_VLINE, to_y - from_y);
}

static struct input read_mouse(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return (struct input){ PRESS_NONE };
	if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		return (struct input){ event.bstate & BUTTON4_PRESSED ? PRESS_WHEEL_UP : PRESS_WHEEL_DOWN,
				       event.x, event.y };
	return (struct input){ event.bstate & BUTTON1_PRESSED ? PRESS_CLICK : PRESS_NONE, event.x, event.y };
}

static struct input from_function_key(wint_t code)
{
	static const int keys[][2] = {
		{ KEY_UP, PRESS_UP },         { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },   { KEY_BACKSPACE, PRESS_BACKSPACE },
	};

	for (size_t i = 0; i < countof(keys); i++)
		if (keys[i][0] == (int)code)
			return (struct input){ keys[i][1] };
	return code == KEY_MOUSE ? read_mouse() : (struct input){ PRESS_NONE };
}

/* "<BUTTON;COLUMN;ROW", which terminals send even when their description names an older form. */
static struct input from_mouse_report(char *report)
{
	long button = strtol(report + 1, &report, 10);
	long column = *report ? strtol(report + 1, &report, 10) : 0;
	long row = *report ? strtol(report + 1, NULL, 10) : 0;
	int key = button == 64 ? PRESS_WHEEL_UP : button == 65 ? PRESS_WHEEL_DOWN : PRESS_NONE;

	return (struct input){ button == 0 ? PRESS_CLICK : key, (int)column - 1, (int)row - 1 };
}

/* The letters of a sequence that ncurses does not know must not act as keys. */
static struct input from_escape(void)
{
	static const char arrows[] = "ABDC";
	auto_buf struct buf parameters = { 0 };
	int byte = getch();

	if (byte == ']' && answer_state == ANSWER_DUE) {
		answer_state = ANSWER_COMING;
		return (struct input){ PRESS_NONE };
	}
	if (byte != '[') {
		if (byte != ERR)
			ungetch(byte);
		return (struct input){ PRESS_ESCAPE };
	}
	while ((byte = getch()) >= ' ' && byte < '@')
		buf_putc(&parameters, (char)byte);
	if (byte == '~')
		pasting = streq(buf_text(&parameters), "200");
	if (byte == 'M' && parameters.data && parameters.data[0] == '<')
		return from_mouse_report(parameters.data);

	const char *arrow = byte >= 'A' && byte <= 'D' ? strchr(arrows, byte) : NULL;
	return (struct input){ arrow ? PRESS_UP + (int)(arrow - arrows) : PRESS_NONE };
}

static struct input from_character(wint_t code)
{
	if (code == PRESS_ESCAPE)
		return from_escape();
	if (pasting && (code == '\r' || code == '\n' || code == '\t'))
		return (struct input){ ' ' };
	quitting |= code == CONTROL('c');
	if (code == CONTROL('z')) {
		soften_shades(false);
		kill(0, SIGTSTP);
		soften_shades(true);
	}
	if (code == CONTROL('l'))
		clearok(curscr, TRUE);
	if (code == 0x7f || code == '\b')
		return (struct input){ PRESS_BACKSPACE };
	return (struct input){ code == '\r' ? PRESS_ENTER : (int)code };
}

/* Returns whether anything came, be it only a resize. */
static bool fetch(void)
{
	wint_t code;
	int kind = waiting.key ? ERR : get_wch(&code);

	while (kind == OK && take_answer(code))
		kind = get_wch(&code);
	if (kind != ERR)
		waiting = kind == KEY_CODE_YES ? from_function_key(code) : from_character(code);
	return kind != ERR || waiting.key;
}

struct input screen_read(int timeout_ms, int other_fd)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { other_fd, POLLIN } };

	if (!quitting && !fetch()) {
		poll(fds, countof(fds), timeout_ms);
		quitting = fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
		fetch();
	}

	struct input input = quitting ? (struct input){ PRESS_QUIT } : waiting;
	waiting.key = PRESS_NONE;
	return input;
}

bool screen_has_input(void)
{
	struct pollfd keyboard = { STDIN_FILENO, POLLIN };

	return poll(&keyboard, 1, 0) > 0;
}

/* The terminal's own background and palette suit it whether it is light or dark. Yellow suits only one. */
static int colour_pair(int tint, int colour, int shade)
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

static void use_style(const struct pen *pen, int style)
{
	int tint = pen->emphasis & EMPHASIS_REVERSE ? TINT_PLAIN : style & 0xff;
	int emphasis = style | pen->emphasis;
	int shade = (style & 0xf000 ? style & 0xf000 : pen->shade) >> 12;
	attr_t attributes = tint == TINT_DIM ? A_DIM : A_NORMAL;

	if (tint == TINT_BOLD || tint == TINT_ALARM || emphasis & EMPHASIS_BOLD)
		attributes |= A_BOLD;
	if (emphasis & EMPHASIS_REVERSE)
		attributes |= A_REVERSE;
	if (emphasis & EMPHASIS_UNDERLINE)
		attributes |= A_UNDERLINE;
	attr_set(attributes, (short)colour_pair(tint, style >> 16, shade), NULL);
}

void pen_bytes(struct pen *pen, int style, const char *text, size_t length)
{
	for (size_t at = 0; at < length;) {
		struct glyph glyph = glyph_at(text + at, length - at, pen->x - pen->origin);

		if (pen->x + glyph.width > pen->end) {
			pen_fill(pen, pen->end);
			return;
		}
		/* An escape must not pass for the same characters typed out. */
		use_style(pen, glyph.spelling[0] == '\\' ? style | EMPHASIS_UNDERLINE : style);
		if (glyph.character)
			mvaddnwstr(pen->y, pen->x, &glyph.character, 1);
		else
			mvaddstr(pen->y, pen->x, glyph.spelling);
		pen->x += glyph.width;
		at += glyph.bytes;
	}
}

void pen_print(struct pen *pen, int style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	auto_free char *text = xvformat(format, arguments);
	va_end(arguments);
	pen_bytes(pen, style, text, strlen(text));
}

void pen_tail(struct pen *pen, int style, const char *text)
{
	int excess = text_width(text) - (pen->end - pen->x);
	size_t length = strlen(text);
	size_t cut = 0;

	if (excess > 0) {
		pen_print(pen, TINT_DIM, "..");
		for (excess += 2; excess > 0 && cut < length;) {
			struct glyph glyph = glyph_at(text + cut, length - cut, 0);

			excess -= glyph.width;
			cut += glyph.bytes;
		}
	}
	pen_bytes(pen, style, text + cut, length - cut);
}

void pen_head(struct pen *pen, int style, const char *text)
{
	const int cut = text_width(text) > pen->end - pen->x ? 2 : 0;

	pen->end -= cut;
	pen_bytes(pen, style, text, strlen(text));
	pen_fill(pen, cut ? pen->end : 0);
	pen->end += cut;
	pen_bytes(pen, TINT_DIM, "..", cut);
}

void pen_rule(struct pen *pen)
{
	attrset(A_DIM);
	if (pen->x + 1 < pen->end)
		mvhline_set(pen->y, pen->x + 1, WACS_HLINE, pen->end - pen->x - 1);
	pen->x = pen->end;
}

void pen_fill(struct pen *pen, int x)
{
	use_style(pen, TINT_PLAIN);
	for (; pen->x < x && pen->x < pen->end; pen->x++)
		mvaddch(pen->y, pen->x, ' ');
}
