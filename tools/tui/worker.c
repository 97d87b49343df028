#include "tools/tui/worker.h"

#include <signal.h>

#include "lib/base/alloc.h"

void worker_start(struct screen_worker *worker, void *(*run)(void *job), void (*finish)(void *job), void *job)
{
	sigset_t all;
	sigset_t old;

	/* A resize has to interrupt the thread that waits for keys. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&worker->thread, NULL, run, job) != 0)
		out_of_memory();
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	worker->job = job;
	worker->finish = finish;
}

bool worker_collect(struct screen_worker *worker, bool wait)
{
	if (worker->job && (wait ? pthread_join : pthread_tryjoin_np)(worker->thread, NULL) == 0)
		worker->finish(take(worker->job));
	return !worker->job;
}
