#include "gate/jobs.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "gate/server.h"
#include "lib/base/hash.h"

struct job {
	enum queue queue;
	void (*work)(void *context);
	void (*done)(void *context);
	void *context;
	struct job *prev, *next;
};

struct pool {
	size_t most_threads;
	pthread_cond_t has_work;
	/* Under the lock. */
	struct job *waiting;
	/* The event loop's own. */
	size_t threads;
	size_t open;
};

static struct pool pools[] = {
	[QUEUE_JOURNAL] = { 1, PTHREAD_COND_INITIALIZER },
	[QUEUE_LOOKUPS] = { 16, PTHREAD_COND_INITIALIZER },
	[QUEUE_QUESTIONS] = { 16, PTHREAD_COND_INITIALIZER },
	[QUEUE_SSH_AGENT] = { 32, PTHREAD_COND_INITIALIZER },
	[QUEUE_TOKENS] = { 1, PTHREAD_COND_INITIALIZER },
};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job *finished;
static int finished_fd;

static void *work_for_ever(void *context)
{
	struct pool *pool = context;

	for (;;) {
		pthread_mutex_lock(&lock);
		while (!pool->waiting)
			pthread_cond_wait(&pool->has_work, &lock);
		struct job *job = pool->waiting;
		DL_DELETE(pool->waiting, job);
		pthread_mutex_unlock(&lock);

		job->work(job->context);

		pthread_mutex_lock(&lock);
		DL_APPEND(finished, job);
		pthread_mutex_unlock(&lock);
		eventfd_write(finished_fd, 1);
	}
	return NULL;
}

static void on_finished(int fd, short what, void *unused)
{
	struct job *job, *next;
	eventfd_t count;

	eventfd_read(fd, &count);
	pthread_mutex_lock(&lock);
	struct job *jobs = take(finished);
	pthread_mutex_unlock(&lock);

	DL_FOREACH_SAFE(jobs, job, next) {
		pools[job->queue].open--;
		job->done(job->context);
		free(job);
	}
}

int jobs_init(void)
{
	finished_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (finished_fd < 0)
		return last_error();
	server_watch(finished_fd, EV_READ, on_finished, NULL);
	return 0;
}

void job_start(enum queue queue, void (*work)(void *context), void (*done)(void *context), void *context)
{
	struct pool *pool = &pools[queue];
	struct job *job = xalloc(sizeof(*job));
	pthread_t thread;

	*job = (struct job){ queue, work, done, context };
	if (++pool->open > pool->threads && pool->threads < pool->most_threads &&
	    pthread_create(&thread, NULL, work_for_ever, pool) == 0)
		pool->threads++;
	if (!pool->threads)
		out_of_memory();

	pthread_mutex_lock(&lock);
	DL_APPEND(pool->waiting, job);
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&pool->has_work);
}

size_t jobs_open(enum queue queue)
{
	return pools[queue].open;
}

bool jobs_are_full(enum queue queue)
{
	return pools[queue].open >= pools[queue].most_threads;
}
