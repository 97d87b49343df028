/* Runs one long comparison at a time on another thread, so that the review screen keeps answering keys. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Start it as { 0 }. */
struct screen_worker {
	pthread_t thread;
	/* NULL while it is idle. */
	void *job;
	void (*finish)(void *job);
};

/* @run may touch only what @job holds. @finish is called later, on the caller's thread, and frees it. */
void worker_start(struct screen_worker *worker, void *(*run)(void *job), void (*finish)(void *job),
		  void *job);
/* Finishes the job if it has run, or with @wait once it has. Returns whether the worker is idle then. */
bool worker_collect(struct screen_worker *worker, bool wait);
