#include "fs/fuse/pool.h"

#include <poll.h>
#include <sys/param.h>

#include "fs/fuse/handshake.h"
#include "fs/fuse/polling.h"
#include "fs/fuse/scans.h"
#include "fs/fuse/warmer.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

/* The largest write, and its headers. */
#define REQUEST_BYTES (WRITE_BYTES_LIMIT + 4096)
#define STACK_BYTES (8UL * 1024 * 1024)
/* So many requests in a row that were already waiting mean that one thread is not enough. */
#define BACKLOG 16
#define BUSY_LIMIT 8
/* Each program that waits on a dead file system or a question holds one. */
#define THREAD_LIMIT 512
#define STOP_WAIT_NS (2 * NS_PER_SECOND)

static struct {
	struct server *server;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_cond_t ended;
	/* Threads that are reading requests or answering one without waiting. */
	atomic_uint reading;
	unsigned reading_limit;
	unsigned parked;
	unsigned calls;
	unsigned alive;
	pthread_t *threads;
	size_t thread_count;
	atomic_bool stopping;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER,
	   .wake = PTHREAD_COND_INITIALIZER,
	   .ended = PTHREAD_COND_INITIALIZER };

static _Thread_local bool is_reading;

static void *serve(void *unused);

static int add_reader(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (pool.parked > pool.calls) {
		pool.calls++;
		pool.reading++;
		return -pthread_cond_signal(&pool.wake);
	}
	if (pool.thread_count >= THREAD_LIMIT || pool.stopping)
		return -EAGAIN;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	int r = -pthread_create(&thread, &attributes, serve, NULL);
	pthread_attr_destroy(&attributes);
	if (r < 0)
		return r;
	*array_push(pool.threads, pool.thread_count) = thread;
	pool.alive++;
	pool.reading++;
	return 0;
}

void pool_about_to_wait(void)
{
	if (!is_reading)
		return;
	is_reading = false;
	pthread_mutex_lock(&pool.lock);
	/* Lookups that scans.c has put off need a reader that wakes in time, and the others may be asleep
	 * with no deadline. */
	if (--pool.reading == 0 || scan_has_waiting())
		add_reader();
	pthread_mutex_unlock(&pool.lock);
}

static void add_reader_if_allowed(void)
{
	if (pool.reading >= pool.reading_limit)
		return;
	pthread_mutex_lock(&pool.lock);
	if (pool.reading < pool.reading_limit)
		add_reader();
	pthread_mutex_unlock(&pool.lock);
}

/* Sleeps until add_reader() wakes it, unless this is the last thread that reads. Returns whether it slept. */
static bool park(void)
{
	pthread_mutex_lock(&pool.lock);
	bool spare = pool.reading > 1;
	if (spare) {
		pool.reading--;
		pool.parked++;
		while (!pool.calls && !pool.stopping)
			pthread_cond_wait(&pool.wake, &pool.lock);
		pool.calls -= pool.calls > 0;
		pool.parked--;
	}
	pthread_mutex_unlock(&pool.lock);
	return spare;
}

/* Counts this thread as a reader again, after a request in which it may have called pool_about_to_wait(). */
static void resume_reading(void)
{
	if (!is_reading)
		pool.reading++;
	is_reading = true;
}

static void answer(void *request, size_t length)
{
	const struct fuse_buf buffer = { .mem = request, .size = length };
	struct fuse_in_header *header = request;

	if (warmer_is_thread((pid_t)header->pid))
		pool.server->requests_ahead++;
	else if (header->opcode < OPCODE_LIMIT)
		pool.server->requests[header->opcode]++;
	if (header->opcode == FUSE_INIT)
		answer_handshake(fuse_session_fd(pool.server->fuse), header);
	if (header->opcode == FUSE_TMPFILE)
		header->opcode = FUSE_CREATE;
	fuse_session_process_buf(pool.server->fuse, &buffer);
}

static void *serve(void *unused)
{
	const int fd = fuse_session_fd(pool.server->fuse);
	struct pollfd events[] = { { fd, POLLIN }, { pool.server->stop_fd, POLLIN } };
	auto_free void *request = xresize(NULL, REQUEST_BYTES, 1);
	struct polling polling = POLLING_INIT;
	unsigned backlog = 0;

	is_reading = true;
	while (!pool.stopping) {
		const int timeout = scan_answer_overdue();

		resume_reading();
		ssize_t length = read(fd, request, REQUEST_BYTES);

		if (length >= (ssize_t)sizeof(struct fuse_in_header)) {
			polling_got_request(&polling);
			if (++backlog % BACKLOG == 0)
				add_reader_if_allowed();
			answer(request, length);
			continue;
		}
		if (length < 0 && errno != EAGAIN && errno != EINTR && errno != ENOENT)
			break;
		backlog = 0;
		if (pool.reading > 1 && timeout < 0 ? !park() : !polling_goes_on(&polling))
			poll(events, countof(events), timeout);
	}
	pthread_mutex_lock(&pool.lock);
	pool.alive--;
	pthread_cond_signal(&pool.ended);
	pthread_mutex_unlock(&pool.lock);
	return NULL;
}

int pool_start(struct server *server)
{
	const int fd = fuse_session_fd(server->fuse);

	pool.server = server;
	pool.reading_limit = polling_prepare();
	pool.reading_limit = MIN(pool.reading_limit, BUSY_LIMIT);

	int r = or_errno(fcntl(fd, F_SETFL, O_NONBLOCK));
	pthread_mutex_lock(&pool.lock);
	if (r == 0)
		r = add_reader();
	pthread_mutex_unlock(&pool.lock);
	return r < 0 ? fail_errno(r, "cannot start serving the file system") : 0;
}

bool pool_stop(void)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + STOP_WAIT_NS);

	pthread_mutex_lock(&pool.lock);
	pool.stopping = true;
	pthread_cond_broadcast(&pool.wake);
	while (pool.alive && pthread_cond_clockwait(&pool.ended, &pool.lock, CLOCK_MONOTONIC, &deadline) == 0)
		;
	bool all_ended = !pool.alive;
	pthread_mutex_unlock(&pool.lock);
	if (!all_ended)
		return false;
	while (pool.thread_count)
		pthread_join(pool.threads[--pool.thread_count], NULL);
	free(take(pool.threads));
	return true;
}
