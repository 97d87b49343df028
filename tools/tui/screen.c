#include "tools/tui/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>

#include "lib/base/error.h"
#include "tools/tui/glyph.h"

#define ESCAPE_DELAY_MS 25

static SCREEN *terminal;
static bool coloured;
static bool quitting;
/* A key that screen_has_input() has taken from the terminal. */
static struct input waiting;

/* The terminal's own background and palette suit it whether it is light or dark. Yellow suits only one. */
static void start_colours(void)
{
	static const short colours[] = {
		[TINT_RED] = COLOR_RED,   [TINT_GREEN] = COLOR_GREEN, [TINT_YELLOW] = COLOR_MAGENTA,
		[TINT_CYAN] = COLOR_CYAN, [TINT_ALARM] = COLOR_RED,
	};
	const char *no_colour = getenv("NO_COLOR");

	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
	for (short tint = TINT_RED; coloured && tint <= TINT_ALARM; tint++)
		init_pair(tint, colours[tint], -1);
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
	if (!isendwin())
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
	if (isendwin())
		refresh();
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

	if (byte != '[') {
		if (byte != ERR)
			ungetch(byte);
		return (struct input){ PRESS_ESCAPE };
	}
	while ((byte = getch()) >= ' ' && byte < '@')
		buf_putc(&parameters, (char)byte);
	if (byte == 'M' && parameters.data && parameters.data[0] == '<')
		return from_mouse_report(parameters.data);

	const char *arrow = byte >= 'A' && byte <= 'D' ? strchr(arrows, byte) : NULL;
	return (struct input){ arrow ? PRESS_UP + (int)(arrow - arrows) : PRESS_NONE };
}

static struct input from_character(wint_t code)
{
	if (code == PRESS_ESCAPE)
		return from_escape();
	quitting |= code == CONTROL('c');
	if (code == CONTROL('z'))
		kill(0, SIGTSTP);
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

static void use_style(const struct pen *pen, int style)
{
	int tint = pen->emphasis & EMPHASIS_REVERSE ? TINT_PLAIN : style & 0xff;
	int emphasis = style | pen->emphasis;
	attr_t attributes = tint == TINT_DIM ? A_DIM : A_NORMAL;

	if (tint == TINT_BOLD || tint == TINT_ALARM || emphasis & EMPHASIS_BOLD)
		attributes |= A_BOLD;
	if (emphasis & EMPHASIS_REVERSE)
		attributes |= A_REVERSE;
	if (emphasis & EMPHASIS_UNDERLINE)
		attributes |= A_UNDERLINE;
	attr_set(attributes, coloured && tint >= TINT_RED ? tint : 0, NULL);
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

void pen_fill(struct pen *pen, int x)
{
	use_style(pen, TINT_PLAIN);
	for (; pen->x < x && pen->x < pen->end; pen->x++)
		mvaddch(pen->y, pen->x, ' ');
}
