/* Finds where in a session's history a command began to fail, for `cowl bisect`. It tries the ends of turns
 * first, then those of tool calls, then those of commands, since files are often broken halfway through. */
#pragma once

#include "lib/store/turns.h"

enum bisect_verdict {
	BISECT_FOUND,
	BISECT_PASSES_NOW,
	BISECT_NEVER_PASSES,
};

struct bisection {
	enum bisect_verdict verdict;
	/* It passes at @good and fails at @bad, just after the last entry of the command that broke it. */
	int64_t good;
	int64_t bad;
	size_t runs;
	/* The command's exit status in the session as it is now. */
	int status;
};

/* Runs @words in throwaway copies. Unless it @is_quiet, it says what it tries, and shows the output. */
int bisect(struct store *store, char *const *words, bool is_quiet, struct bisection *ret);
