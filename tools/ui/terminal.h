/* Prints for people, and asks them: colour, the pager, numbers in words, progress and questions. Every verb
 * of cowl-review prints through it. */
#pragma once

#include "lib/base/buf.h"

enum tint {
	TINT_PLAIN,
	TINT_BOLD,
	TINT_DIM,
	TINT_RED,
	TINT_GREEN,
	TINT_YELLOW,
	TINT_CYAN,
	TINT_ALARM,
};

/* Whether @out, which is stdout or stderr, ends on a terminal, be it through the pager. */
bool is_terminal(FILE *out);
/* "always", "never" or "auto", the default: on a terminal, unless NO_COLOR is set or TERM is dumb. */
int colour_choose(const char *when);
/* Whether what goes to @out is for reading rather than for a program: on a terminal, or in colour. */
bool must_escape(FILE *out);

/* Prints in @tint. All is escaped, line breaks too, so end lines with paint_line() or fputc(). */
void paint(FILE *out, enum tint tint, const char *format, ...) printf_like(3);
#define paint_line(out, ...) (paint(out, __VA_ARGS__), (void)fputc('\n', out))
/* The same for bytes that are printed as they are. */
void paint_raw(FILE *out, enum tint tint, const char *bytes, size_t length);
/* How wide the escaped @text is. */
int text_columns(const char *text);

/* On a terminal, sends standard output through the user's pager, for which the program waits as it exits. */
void pager_start(void);

/* Short texts, held by value so that they can be made among a call's arguments: count_text(n).text */
struct phrase {
	char text[64];
};

/* "8,214" */
struct phrase count_text(uint64_t count);
/* "1 file", "2 files" */
struct phrase counted(uint64_t count, const char *noun);
/* "812 B", "1.5 MB" */
struct phrase size_text(uint64_t bytes);
/* "just now", "5 minutes ago" */
struct phrase age_text(int64_t time);

/* Start it as { "Applying", total }; a total of 0 is unknown. On a terminal it shows on standard error once
 * the work has lasted half a second. */
struct progress {
	const char *label;
	uint64_t total;
	uint64_t done;
	int64_t next_time;
	bool shown;
};

#define auto_progress auto_with(progress_end)

void progress_advance(struct progress *progress, uint64_t steps);
void progress_end(struct progress *progress);

/* Whether standard input and standard error are a terminal that this process has in the foreground. */
bool can_ask(void);
/* Prints @question, escaped, and reads lines until one starts with a letter of @letters, which it returns.
 * An empty line or the end of input gives @fallback. Keys typed before the question do not count. */
char ask_letter(const char *question, const char *letters, char fallback);

/* Whether this process answers a request from the jail, which may not learn what it is refused. */
bool answering_jail(void);
