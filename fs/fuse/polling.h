/* Decides whether an idle thread of pool.c spins for the next request or sleeps. Waking a thread costs more
 * than most requests do, and the next one usually comes at once. But on a busy machine, spinning only takes
 * time from the program that would send it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One for each thread. Start it as POLLING_INIT. */
struct polling {
	/* When spinning began, or 0. */
	int64_t since;
	/* How many more times to sleep without spinning, and how many that will be after the next spin that
	 * finds nothing. */
	unsigned skips;
	unsigned penalty;
	int64_t load_read_at;
	bool crowded;
};

/* The first requests come from building the jail, too far apart for spinning to pay. */
#define POLLING_INIT                                                                                         \
	{                                                                                                    \
		.skips = 32                                                                                  \
	}

/* Once, before any thread polls. Returns the number of processors. */
unsigned polling_prepare(void);
/* Whether more threads can run than there are processors, the caller included. */
bool processors_are_busy(void);
/* Call it each time there is no request. False means: sleep until there is one. */
bool polling_goes_on(struct polling *polling);
void polling_got_request(struct polling *polling);
