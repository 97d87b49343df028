#include "fs/procs/unconfined_worker.h"

#include <pthread.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define PATIENCE_NS (2 * NS_PER_MS)

struct errand_runner {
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
	struct errand_runner *runner = argument;

	pthread_mutex_lock(&runner->lock);
	while (runner->job || !runner->stopping) {
		if (!runner->job) {
			pthread_cond_wait(&runner->changed, &runner->lock);
			continue;
		}
		pthread_mutex_unlock(&runner->lock);
		runner->job(runner->argument);
		pthread_mutex_lock(&runner->lock);
		if (runner->discard)
			runner->discard(runner->argument);
		runner->job = runner->discard = NULL;
		runner->done++;
		pthread_cond_broadcast(&runner->changed);
	}
	pthread_mutex_unlock(&runner->lock);
	return NULL;
}

int errand_runner_start(void (*about_to_wait)(void), struct errand_runner **ret)
{
	auto_free struct errand_runner *runner = xalloc(sizeof(*runner));

	*runner =
		(struct errand_runner){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, about_to_wait };
	int r = -pthread_create(&runner->thread, NULL, run, runner);
	if (r < 0)
		return fail_errno(r, "cannot start a thread");
	*ret = take(runner);
	return 0;
}

void errand_runner_stop(struct errand_runner **variable)
{
	auto_free struct errand_runner *runner = take(*variable);

	if (!runner)
		return;
	pthread_mutex_lock(&runner->lock);
	runner->stopping = true;
	pthread_cond_broadcast(&runner->changed);
	pthread_mutex_unlock(&runner->lock);
	pthread_join(runner->thread, NULL);
}

static bool await_change(struct errand_runner *runner, const struct timespec *deadline)
{
	const struct timespec soon = time_from_ns(clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS);

	if (pthread_cond_clockwait(&runner->changed, &runner->lock, CLOCK_MONOTONIC, &soon) == 0)
		return true;
	/* The job may be waiting for a request that only this thread would read. */
	runner->about_to_wait();
	return !deadline || clock_ns(CLOCK_MONOTONIC) < time_to_ns(*deadline);
}

static bool hand_over(struct errand_runner *runner, void (*job)(void *), void (*discard)(void *),
		      void *argument, const struct timespec *deadline)
{
	/* A job that has already run out of time is stuck, so there is no point in queueing behind it. */
	while (runner->job && !runner->discard && await_change(runner, deadline))
		;
	if (runner->job) {
		discard(argument);
		return false;
	}

	const uint64_t before = runner->done;
	runner->job = job;
	runner->argument = argument;
	pthread_cond_broadcast(&runner->changed);
	while (runner->done == before && await_change(runner, deadline))
		;
	if (runner->done == before)
		runner->discard = discard;
	return runner->done != before;
}

static void keep(void *argument)
{
}

void errand_run(struct errand_runner *runner, void (*job)(void *), void *argument)
{
	pthread_mutex_lock(&runner->lock);
	hand_over(runner, job, keep, argument, NULL);
	pthread_mutex_unlock(&runner->lock);
}

bool errand_try(struct errand_runner *runner, void (*job)(void *), void (*discard)(void *), void *argument,
		int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);

	pthread_mutex_lock(&runner->lock);
	bool done = hand_over(runner, job, discard, argument, &deadline);
	pthread_mutex_unlock(&runner->lock);
	return done;
}
