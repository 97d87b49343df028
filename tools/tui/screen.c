#include "tools/tui/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>

#include "lib/base/error.h"
#include "tools/tui/glyph.h"

static SCREEN *terminal;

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

	curs_set(0);
	keyboard_open();
	theme_open();
	return 0;
}

void screen_pause(void)
{
	if (isendwin())
		return;
	theme_set_shades(false);
	endwin();
}

void screen_close(void)
{
	screen_pause();
	delscreen(take(terminal));
	keyboard_close();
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
		theme_set_shades(true);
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
	attr_set(attributes, (short)theme_pair(tint, style >> 16, shade), NULL);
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
	auto_free char *text = xformat_rest(format, format);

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
