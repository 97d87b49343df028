#include "tools/tui/keyboard.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <poll.h>
#include <signal.h>

#include "lib/base/buf.h"
#include "tools/tui/theme.h"

#define ESCAPE_DELAY_MS 25

static bool quitting;
static volatile sig_atomic_t terminated;
/* A key that has been taken from the terminal, and not handed on yet. */
static struct input waiting;
static bool pasting;

static void note_termination(int signal_number)
{
	terminated = true;
}

void keyboard_open(void)
{
	raw();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	/* The handler of ncurses would exit with the terminal's palette still changed. */
	sigaction(
		SIGTERM,
		&(struct sigaction){ .sa_handler = note_termination, .sa_flags = SA_RESETHAND | SA_RESTART },
		NULL);
}

void keyboard_close(void)
{
	signal(SIGTERM, SIG_DFL);
	if (terminated)
		raise(SIGTERM);
}

void keyboard_expect_paste(bool on)
{
	pasting = false;
	fputs(on ? "\033[?2004h" : "\033[?2004l", stdout);
	fflush(stdout);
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

	if (byte == ']' && theme_begin_answer())
		return (struct input){ PRESS_NONE };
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
		theme_set_shades(false);
		kill(0, SIGTSTP);
		theme_set_shades(true);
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

	while (kind == OK && theme_take_answer(code))
		kind = get_wch(&code);
	if (kind != ERR)
		waiting = kind == KEY_CODE_YES ? from_function_key(code) : from_character(code);
	return kind != ERR || waiting.key;
}

struct input keyboard_read(int timeout_ms, int other_fd)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { other_fd, POLLIN } };

	if (!quitting && !terminated && !fetch()) {
		poll(fds, countof(fds), timeout_ms);
		quitting |= fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
		fetch();
	}

	struct input input = quitting || terminated ? (struct input){ PRESS_QUIT } : waiting;
	waiting.key = PRESS_NONE;
	return input;
}

bool keyboard_has_input(void)
{
	struct pollfd keyboard = { STDIN_FILENO, POLLIN };

	return poll(&keyboard, 1, 0) > 0;
}
