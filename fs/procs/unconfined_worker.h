/* A thread that does jobs for others. Started before the daemon confines itself, it keeps the rights that
 * Landlock takes from the rest: reading the jail's /proc entries, and linking host files into the store. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* A thread whose job takes long calls @about_to_wait, so that another can read requests meanwhile. */
int worker_start(void (*about_to_wait)(void), struct worker **ret);
void worker_stop(struct worker **variable);

/* Runs @job and waits for it. */
void worker_run(struct worker *worker, void (*job)(void *), void *argument);
/* The same for at most @ns. If that passes it returns false, and @argument now belongs to the worker, which
 * gives it to @discard once the job is over. */
bool worker_try(struct worker *worker, void (*job)(void *), void (*discard)(void *), void *argument,
		int64_t ns);
