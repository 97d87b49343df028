/* Runs work that blocks, such as a name lookup, on other threads, so that the gate's event loop never
 * waits. Threads are started as they are needed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Separate, so that a slow user or name server holds up nothing else. */
enum queue {
	/* One at a time, in order. */
	QUEUE_JOURNAL,
	QUEUE_LOOKUPS,
	QUEUE_QUESTIONS,
	QUEUE_SSH_AGENT,
	/* One at a time too. */
	QUEUE_TOKENS,
};

/* Call it once the event loop exists. */
int jobs_init(void);
/* Runs @work on another thread, and then @done in the event loop. Call it from the event loop. */
void job_start(enum queue queue, void (*work)(void *context), void (*done)(void *context), void *context);
/* How many jobs of @queue have not finished both parts. */
size_t jobs_open(enum queue queue);
/* Whether one more job would have to wait for a thread. */
bool jobs_are_full(enum queue queue);
