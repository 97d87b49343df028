#include "fs/procs/unconfined_worker.h"

#include <pthread.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define PATIENCE_NS (2 * NS_PER_MS)

struct worker {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	void (*about_to_wait)(void);
	pthread_t thread;
	void (*job)(void *);
	/* Set once the job's owner has stopped waiting. */
	void (*discard)(void *);
	void *argument;
	uint64_t done;
	bool stopping;
};

static void *run(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (worker->job || !worker->stopping) {
		if (!worker->job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		worker->job(worker->argument);
		pthread_mutex_lock(&worker->lock);
		if (worker->discard)
			worker->discard(worker->argument);
		worker->job = worker->discard = NULL;
		worker->done++;
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

int worker_start(void (*about_to_wait)(void), struct worker **ret)
{
	auto_free struct worker *worker = xalloc(sizeof(*worker));

	*worker = (struct worker){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, about_to_wait };
	int r = -pthread_create(&worker->thread, NULL, run, worker);
	if (r < 0)
		return fail_errno(r, "cannot start a thread");
	*ret = take(worker);
	return 0;
}

void worker_stop(struct worker **variable)
{
	auto_free struct worker *worker = take(*variable);

	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
}

static bool await_change(struct worker *worker, const struct timespec *deadline)
{
	const struct timespec soon = time_from_ns(clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS);

	if (pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &soon) == 0)
		return true;
	/* The job may be waiting for a request that only this thread would read. */
	worker->about_to_wait();
	return !deadline || clock_ns(CLOCK_MONOTONIC) < time_to_ns(*deadline);
}

static bool hand_over(struct worker *worker, void (*job)(void *), void (*discard)(void *), void *argument,
		      const struct timespec *deadline)
{
	/* A job that has already run out of time is stuck, so there is no point in queueing behind it. */
	while (worker->job && !worker->discard && await_change(worker, deadline))
		;
	if (worker->job) {
		discard(argument);
		return false;
	}

	const uint64_t before = worker->done;
	worker->job = job;
	worker->argument = argument;
	pthread_cond_broadcast(&worker->changed);
	while (worker->done == before && await_change(worker, deadline))
		;
	if (worker->done == before)
		worker->discard = discard;
	return worker->done != before;
}

static void keep(void *argument)
{
}

void worker_run(struct worker *worker, void (*job)(void *), void *argument)
{
	pthread_mutex_lock(&worker->lock);
	hand_over(worker, job, keep, argument, NULL);
	pthread_mutex_unlock(&worker->lock);
}

bool worker_try(struct worker *worker, void (*job)(void *), void (*discard)(void *), void *argument,
		int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);

	pthread_mutex_lock(&worker->lock);
	bool done = hand_over(worker, job, discard, argument, &deadline);
	pthread_mutex_unlock(&worker->lock);
	return done;
}
