#include "lib/session/daemon.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/session/activity.h"

#define PING_EVERY_MS 500
/* Long enough for a password that a filter of git's asks for. The daemon waits ten seconds more. */
#define MOST_IDLE_RENEWALS (50 * 1000 / LEASE_RENEW_MS)

struct lease {
	const struct session *session;
	int fd;
	pthread_t renewer;
	sem_t released;
	sigset_t mask_before;
};

int daemon_connect(const struct session *session)
{
	int fd = wire_connect(session->dir_fd, SESSION_CONTROL);

	return fd == -ENOENT || fd == -ECONNREFUSED ? -ESRCH : fd;
}

static bool becomes_readable(int fd, int ms)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1, ms)) != 0;
}

int64_t daemon_ping(const struct session *session, int ms)
{
	auto_json json_t *reply = NULL;
	auto_close int fd = daemon_connect(session);

	int r = wire_send_new(fd, json_pack("{ss}", "op", "ping"), NULL);
	if (r == 0)
		r = becomes_readable(fd, ms) ? wire_receive(fd, &reply, NULL) : -ETIMEDOUT;
	if (r < 0)
		return r == -EAGAIN ? -ETIMEDOUT : r;
	return json_get_integer(reply, "activity");
}

static int describe_stuck(const struct session *session)
{
	int r = fail(-ETIMEDOUT, "the file system (cowl-fs) of the session '%s' does not answer",
		     session->name);

	hint("'cowl stop -s %s' ends the run, and keeps what was saved", session->name);
	return r;
}

int daemon_await(const struct session *session, int fd, int ms)
{
	int64_t active_at = clock_ns(CLOCK_MONOTONIC);

	for (int64_t before = -1; !becomes_readable(fd, PING_EVERY_MS);) {
		const int64_t activity = daemon_ping(session, 2 * PING_EVERY_MS);

		if (activity >= 0 && activity != before) {
			before = activity;
			active_at = clock_ns(CLOCK_MONOTONIC);
		} else if (clock_ns(CLOCK_MONOTONIC) - active_at > ms * NS_PER_MS &&
			   !becomes_readable(fd, 0)) {
			return describe_stuck(session);
		}
	}
	return 0;
}

/* @fd may be the error of daemon_connect(). */
static int call_on(const struct session *session, int fd, json_t *request, json_t **ret)
{
	int r = wire_send_new(fd, request, NULL);

	if (r == 0)
		r = daemon_await(session, fd, DAEMON_PATIENCE_MS);
	if (r == 0)
		r = wire_receive_reply(fd, ret);
	if (fd == -EAGAIN)
		return describe_stuck(session);
	/* A daemon that hangs up instead of answering has stopped. */
	return r == -EPIPE || r == -ECONNRESET ? -ESRCH : r;
}

int daemon_call(const struct session *session, json_t *request, json_t **ret)
{
	auto_close int fd = daemon_connect(session);

	return call_on(session, fd, request, ret);
}

/* A holder that only waits, as for a full pipe or a filter that hangs, falls silent, and the daemon ends it.
 */
static void *renew(void *argument)
{
	struct lease *lease = argument;
	uint64_t last_activity = 0;

	for (int idle = 0;;) {
		const struct timespec next =
			time_from_ns(clock_ns(CLOCK_MONOTONIC) + LEASE_RENEW_MS * NS_PER_MS);

		if (sem_clockwait(&lease->released, CLOCK_MONOTONIC, &next) == 0)
			return NULL;

		const uint64_t activity = own_activity();
		idle = activity == last_activity ? idle + 1 : 0;
		last_activity = activity;
		if (idle < MOST_IDLE_RENEWALS)
			wire_send_new(lease->fd, json_pack("{sb}", "renew", true), NULL);
	}
}

int lease_take(const struct session *session, struct lease **ret)
{
	auto_close int fd = daemon_connect(session);
	sigset_t blocked;

	int r = call_on(session, fd, json_pack("{ss}", "op", "lease"), NULL);
	if (r < 0)
		return r;

	auto_free struct lease *lease = xalloc(sizeof(*lease));
	*lease = (struct lease){ session, fd };
	sem_init(&lease->released, 0, 0);
	/* The new thread inherits this mask, and so takes no signal that is meant for the verb. */
	sigfillset(&blocked);
	pthread_sigmask(SIG_BLOCK, &blocked, &lease->mask_before);
	r = -pthread_create(&lease->renewer, NULL, renew, lease);
	blocked = lease->mask_before;
	if (r == 0)
		sigaddset(&blocked, SIGTSTP);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	if (r < 0)
		return fail_errno(r, "cannot start a thread");
	take_fd(&fd);
	*ret = take(lease);
	return 0;
}

void lease_release(struct lease **variable)
{
	auto_free struct lease *lease = take(*variable);

	if (!lease)
		return;
	sem_post(&lease->released);
	pthread_join(lease->renewer, NULL);
	if (call_on(lease->session, lease->fd, json_pack("{ss}", "op", "release"), NULL) == -ETIMEDOUT)
		notice("%s, so the jail may not see this yet", error_message(-ETIMEDOUT));
	close(lease->fd);
	pthread_sigmask(SIG_SETMASK, &lease->mask_before, NULL);
}
