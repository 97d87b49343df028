/* Runs jobs that the confined daemon may not do itself: reading the jail's /proc entries, and linking host
 * files into the store. Landlock binds only a thread and those that it starts later, so a worker is started
 * before the daemon confines itself. */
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
