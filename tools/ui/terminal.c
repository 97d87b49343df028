#include "tools/ui/terminal.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <termios.h>
#include <wchar.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"
#include "lib/base/suggestions.h"

#define PROGRESS_DELAY (500 * NS_PER_MS)
#define PROGRESS_INTERVAL (100 * NS_PER_MS)

static enum {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER
} colour_choice;
static pid_t pager;

bool is_terminal(FILE *out)
{
	static int known[2] = { -1, -1 };
	int *answer = &known[out == stderr];

	if (out != stdout && out != stderr)
		return false;
	if (*answer < 0)
		*answer = isatty(fileno(out));
	return *answer;
}

int colour_choose(const char *when)
{
	if (!when || streq(when, "auto"))
		colour_choice = COLOUR_AUTO;
	else if (streq(when, "always"))
		colour_choice = COLOUR_ALWAYS;
	else if (streq(when, "never"))
		colour_choice = COLOUR_NEVER;
	else
		return fail(-EUSAGE, "--color takes always, never or auto, not '%s'", when);
	return 0;
}

static bool terminal_is_dumb(void)
{
	const char *name = getenv("TERM");

	return !name || streq(name, "dumb");
}

static bool uses_colour(FILE *out)
{
	if (colour_choice != COLOUR_AUTO)
		return colour_choice == COLOUR_ALWAYS;
	if (!is_terminal(out))
		return false;

	const char *no_colour = getenv("NO_COLOR");
	return !(no_colour && *no_colour) && !terminal_is_dumb();
}

bool must_escape(FILE *out)
{
	return is_terminal(out) || uses_colour(out);
}

void paint_raw(FILE *out, enum tint tint, const char *bytes, size_t length)
{
	static const char *const codes[] = {
		[TINT_BOLD] = "1",    [TINT_DIM] = "2",   [TINT_RED] = "31",     [TINT_GREEN] = "32",
		[TINT_YELLOW] = "33", [TINT_CYAN] = "36", [TINT_ALARM] = "1;31",
	};
	bool coloured = tint != TINT_PLAIN && length && uses_colour(out);

	if (coloured)
		fprintf(out, "\033[%sm", codes[tint]);
	fwrite(bytes, 1, length, out);
	if (coloured)
		fputs("\033[m", out);
}

void paint(FILE *out, enum tint tint, const char *format, ...)
{
	auto_free char *completed = suggestions_complete(format);
	auto_free char *text = xformat_rest(format, completed);
	auto_free char *safe = escape_line(text);
	paint_raw(out, tint, safe, strlen(safe));
}

static void wait_for_pager(void)
{
	close(STDOUT_FILENO);
	process_wait(pager);
}

static void finish_pager(void)
{
	fflush(stdout);
	wait_for_pager();
}

/* Ending first would give the shell a terminal that the pager still uses. */
static void outlive_pager(int signal_number)
{
	wait_for_pager();
	raise(signal_number);
}

static const char *pager_command(void)
{
	const char *command = getenv("COWL_PAGER");

	if (!command)
		command = getenv("PAGER");
	if (!command) {
		auto_free char *less = spawn_find("less", NULL);

		command = less ? "less" : "";
	}
	return *command && !streq(command, "cat") ? command : NULL;
}

void pager_start(void)
{
	if (pager || !is_terminal(stdout) || terminal_is_dumb() || answering_jail())
		return;

	const char *command = pager_command();
	int ends[2];
	if (!command || pipe2(ends, O_CLOEXEC) < 0)
		return;

	/* If the pager is not installed, the output must still appear. */
	auto_free char *script = xformat("%s\n[ $? != 127 ] || exec cat", command);
	setenv("LESS", "FRX", 0);

	pid_t pid = spawn_start(&(struct spawn){ (const char *[]){ "sh", "-c", script, NULL }, "/bin/sh",
						 SPAWN_FDS(ends[0]) });
	if (pid > 0) {
		const struct sigaction action = { .sa_handler = outlive_pager, .sa_flags = SA_RESETHAND };

		pager = pid;
		fflush(stdout);
		dup2(ends[1], STDOUT_FILENO);
		atexit(finish_pager);
		sigaction(SIGINT, &action, NULL);
		sigaction(SIGPIPE, &action, NULL);
	}
	close(ends[0]);
	close(ends[1]);
}

struct phrase count_text(uint64_t count)
{
	struct phrase phrase = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%ju", (uintmax_t)count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			phrase.text[at++] = ',';
		phrase.text[at++] = digits[i];
	}
	return phrase;
}

struct phrase counted(uint64_t count, const char *noun)
{
	struct phrase phrase = count_text(count);
	size_t used = strlen(phrase.text);

	snprintf(phrase.text + used, sizeof(phrase.text) - used, " %s%s", noun, count == 1 ? "" : "s");
	return phrase;
}

struct phrase size_text(uint64_t bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
	struct phrase phrase;
	double amount = (double)bytes;
	size_t unit = 0;

	for (; amount >= 999.5; unit++)
		amount /= 1000;
	snprintf(phrase.text, sizeof(phrase.text), "%.*f %s", unit && amount < 9.95, amount, units[unit]);
	return phrase;
}

struct phrase age_text(int64_t time)
{
	static const struct {
		int64_t seconds;
		const char *name;
	} units[] = { { 86400, "day" }, { 3600, "hour" }, { 60, "minute" } };
	int64_t seconds = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND - time / NS_PER_SECOND;
	struct phrase phrase = { "just now" };

	for (size_t i = 0; i < countof(units); i++)
		if (seconds >= units[i].seconds) {
			snprintf(phrase.text, sizeof(phrase.text), "%.40s ago",
				 counted(seconds / units[i].seconds, units[i].name).text);
			break;
		}
	return phrase;
}

void progress_advance(struct progress *progress, uint64_t steps)
{
	progress->done += steps;
	if (!is_terminal(stderr) || pager)
		return;

	int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);
	if (!progress->next_time)
		progress->next_time = now + PROGRESS_DELAY;
	if (now < progress->next_time)
		return;

	progress->next_time = now + PROGRESS_INTERVAL;
	progress->shown = true;
	if (progress->total)
		fprintf(stderr, "\r%s: %s of %s\033[K", progress->label, count_text(progress->done).text,
			count_text(progress->total).text);
	else
		fprintf(stderr, "\r%s: %s\033[K", progress->label, count_text(progress->done).text);
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs("\r\033[K", stderr);
	progress->shown = false;
}

bool can_ask(void)
{
	return isatty(STDIN_FILENO) && is_terminal(stderr) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* Unbuffered, so that what follows the line is left for whoever reads next. */
static int first_letter_of_line(void)
{
	char first = 0;

	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
		if (byte == '\n' || byte == '\r')
			return (unsigned char)first;
		if (!first && !isspace((unsigned char)byte))
			first = byte;
	}
	fputc('\n', stderr);
	return 0;
}

char ask_letter(const char *question, const char *letters, char fallback)
{
	fflush(stdout);
	tcflush(STDIN_FILENO, TCIFLUSH);
	for (;;) {
		paint(stderr, TINT_BOLD, "%s", question);
		fputc(' ', stderr);

		int letter = tolower(first_letter_of_line());
		if (!letter)
			return fallback;
		if (strchr(letters, letter))
			return (char)letter;
	}
}

bool answering_jail(void)
{
	return getenv("COWL_FOR_JAIL") != NULL;
}

int text_columns(const char *text)
{
	int columns = 0;
	uint32_t code;

	for (size_t left = strlen(text), step; (step = utf8_decode(text, left, &code)); left -= step) {
		const int width = wcwidth((wchar_t)code);

		columns += width < 0 ? 1 : width;
		text += step;
	}
	return columns;
}
