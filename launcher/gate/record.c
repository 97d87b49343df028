#include "launcher/gate/record.h"

#include <inttypes.h>
#include <pthread.h>

#include "launcher/gate/jobs.h"
#include "launcher/gate/porter.h"
#include "launcher/gate/server.h"
#include "lib/base/clock.h"
#include "lib/store/daemon.h"

#define REFUSALS_IN_A_BURST 1000
#define NS_PER_REFUSAL (NS_PER_SECOND / 10)
#define MOST_WAITING 8192

struct message {
	json_t *request;
	struct socket_ends ends;
	int64_t seq;
	void (*done)(int64_t seq, void *context);
	void *context;
};

static _Atomic int64_t refusals_left_out;

static int64_t call_daemon(json_t *request)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int fd = -1;
	auto_json json_t *reply = NULL;

	pthread_mutex_lock(&lock);
	if (fd < 0)
		fd = daemon_connect(server.session);
	int r = fd < 0 ? fd : wire_call(fd, json_incref(request), &reply);
	pthread_mutex_unlock(&lock);

	json_decref(request);
	return r < 0 ? r : json_get_integer(reply, "seq");
}

static json_t *make_request(const struct entry *entry)
{
	json_t *detail = entry->detail ? json_text(entry->detail, strlen(entry->detail)) : NULL;

	return json_pack("{ss s{ss ss si si ss* so*}}", "op", "record", "entry", "op",
			 entry->rule ? "denied" : "connect", "host", entry->host, "port", entry->port, "pid",
			 entry->pid, "rule", entry->rule, "detail", detail);
}

static void deliver(void *context)
{
	struct message *message = context;
	pid_t pid = porter_find_owner(&message->ends);

	if (pid)
		json_object_set_new(json_object_get(message->request, "entry"), "pid", json_integer(pid));
	message->seq = call_daemon(message->request);
}

static void on_delivered(void *context)
{
	auto_free struct message *message = context;

	if (message->done)
		message->done(message->seq, message->context);
}

static void post(struct message message)
{
	job_start(QUEUE_JOURNAL, deliver, on_delivered,
		  memcpy(xalloc(sizeof(message)), &message, sizeof(message)));
}

static bool is_left_out(const struct entry *entry, bool queue_is_full)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int64_t paid_until;
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!entry->rule)
		return false;

	pthread_mutex_lock(&lock);
	bool left_out = queue_is_full || paid_until - now >= REFUSALS_IN_A_BURST * NS_PER_REFUSAL;
	if (left_out)
		refusals_left_out++;
	else
		paid_until = (paid_until > now ? paid_until : now) + NS_PER_REFUSAL;
	pthread_mutex_unlock(&lock);
	return left_out;
}

bool record_entry(const struct entry *entry, void (*done)(int64_t seq, void *context), void *context)
{
	if (is_left_out(entry, jobs_open(QUEUE_JOURNAL) >= MOST_WAITING))
		return false;
	post((struct message){ make_request(entry), entry->ends, .done = done, .context = context });
	return true;
}

int64_t record_now(const struct entry *entry)
{
	return is_left_out(entry, false) ? 0 : call_daemon(make_request(entry));
}

void record_totals(int64_t seq, int64_t sent, int64_t received)
{
	post((struct message){ json_pack("{ss sI sI sI}", "op", "count", "seq", (json_int_t)seq, "bytes",
					 (json_int_t)sent, "bytes_received", (json_int_t)received) });
}

void record_finish(void)
{
	while (jobs_open(QUEUE_JOURNAL))
		event_base_loop(server.loop, EVLOOP_ONCE);

	auto_free char *count = xformat("%" PRId64 " more refusals", refusals_left_out);
	if (refusals_left_out)
		call_daemon(make_request(&(struct entry){ count, .rule = "too many refusals to list" }));
}

char *refusal_rule(struct host_verdict verdict)
{
	return verdict.rule ? xformat("deny %s", verdict.rule->entry) : xstrdup(RULE_NOT_ALLOWED);
}
