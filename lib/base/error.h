/* Functions return 0 or -errno. The one that knows what went wrong describes it with fail(), and the top of
 * the program prints that once. Each thread has its own description. */
#pragma once

#include "lib/base/cleanup.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_DECISION = 3,
	EXIT_TIMEOUT = 124,
	EXIT_RUN_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

/* Results that no system call gives, for the exit statuses of the same names. */
#define EUSAGE 4001
#define EDECISION 4002

/* Both replace the description and give @error. fail_errno() appends the error's own text. */
#define fail(error, ...) pass_error(error, false, __VA_ARGS__)
#define fail_errno(error, ...) pass_error(error, true, __VA_ARGS__)
#define pass_error(error, with_text, ...)                                                                    \
	({                                                                                                   \
		int failure_ = (error);                                                                      \
		error_describe((with_text) ? failure_ : 0, __VA_ARGS__);                                     \
		failure_;                                                                                    \
	})

void error_describe(int error, const char *format, ...) printf_like(2);
/* Adds a line of advice to the description. Call it after fail(). */
void hint(const char *format, ...) printf_like(1);
/* The description, or the text of @error if there is none. */
const char *error_message(int error);
/* The advice, one line each, or "". */
const char *error_hints(void);
/* Forgets the description of a failure that was handled. */
void error_clear(void);
/* Prints the description to standard error, escaped, and returns the exit status for @error. */
int error_report(int error);

/* Prints "cowl: ..." to standard error now, escaped. */
void notice(const char *format, ...) printf_like(1);
