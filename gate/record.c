#include "gate/record.h"

#include <inttypes.h>
#include <pthread.h>

#include "gate/jail_helper.h"
#include "gate/jobs.h"
#include "gate/server.h"
#include "lib/base/clock.h"
#include "lib/session/daemon.h"

#define REFUSALS_IN_A_BURST 1000
#define REFUSALS_PER_SECOND 10
#define MOST_WAITING 8192
/* Few enough that the daemon's unread replies fit its socket. */
#define BATCH_SIZE 32
#define BATCH_WAIT_MS 20
#define LONGEST_PATH 2000

/* Requests for the daemon. The other fields are for an entry that goes alone. */
struct message {
	json_t *requests;
	struct socket_ends ends;
	int64_t *ret_command;
	int64_t seq;
	int64_t command;
	void (*done)(int64_t seq, void *context);
	void *context;
};

static _Atomic int64_t refusals_left_out;
static json_t *batch;
static struct event *batch_timer;

/* Sends all of the array @requests, which it releases, before it waits for a reply. Returns the last one's
 * number. */
static int64_t call_daemon(json_t *requests, int64_t *ret_command)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int fd = -1;
	size_t sent = 0;

	pthread_mutex_lock(&lock);
	if (fd < 0)
		fd = daemon_connect(server.session);

	int64_t result = fd < 0 ? fd : requests ? 0 : -EINVAL;
	while (result == 0 && sent < json_array_size(requests) &&
	       (result = wire_send(fd, json_array_get(requests, sent), NULL)) == 0)
		sent++;
	for (; sent; sent--) {
		auto_json json_t *reply = NULL;

		result = wire_receive_reply(fd, &reply) ?: json_get_integer(reply, "seq");
		if (ret_command)
			*ret_command = json_get_integer(reply, "command");
	}
	pthread_mutex_unlock(&lock);
	json_decref(requests);
	return result;
}

/* An array of one. */
static json_t *make_request(const struct network_entry *entry)
{
	json_t *detail = entry->detail ? json_text(entry->detail, strlen(entry->detail)) : NULL;

	return json_pack("[{ss s{ss ss si si ss* so*}}]", "op", "record", "entry", "op",
			 entry->rule ? "denied" : "connect", "host", entry->host, "port", entry->port, "pid",
			 entry->pid, "rule", entry->rule, "detail", detail);
}

static void deliver(void *context)
{
	struct message *message = context;
	pid_t pid = jail_helper_find_owner(&message->ends);

	if (pid)
		json_object_set_new(json_object_get(json_array_get(message->requests, 0), "entry"), "pid",
				    json_integer(pid));
	message->seq = call_daemon(message->requests, &message->command);
}

static void on_delivered(void *context)
{
	auto_free struct message *message = context;

	if (message->ret_command)
		*message->ret_command = message->command;
	if (message->done)
		message->done(message->seq, message->context);
}

static void post(struct message message)
{
	job_start(QUEUE_JOURNAL, deliver, on_delivered,
		  memcpy(xalloc(sizeof(message)), &message, sizeof(message)));
}

static void post_batch(int unused, short what, void *context)
{
	event_drop(&batch_timer);
	if (batch)
		post((struct message){ take(batch) });
}

static bool is_left_out(const struct network_entry *entry, bool queue_is_full)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int64_t steady_until;

	if (!entry->rule)
		return false;

	pthread_mutex_lock(&lock);
	bool left_out =
		queue_is_full || !within_rate(&steady_until, REFUSALS_IN_A_BURST, REFUSALS_PER_SECOND);
	refusals_left_out += left_out;
	pthread_mutex_unlock(&lock);
	return left_out;
}

bool record_entry(const struct network_entry *entry, void (*done)(int64_t seq, void *context), void *context)
{
	if (is_left_out(entry, jobs_open(QUEUE_JOURNAL) >= MOST_WAITING))
		return false;
	/* It must not overtake the requests that came before it. */
	if (entry->rule)
		post_batch(-1, EV_TIMEOUT, NULL);
	post((struct message){ make_request(entry), entry->ends, entry->ret_command, .done = done,
			       .context = context });
	return true;
}

int64_t record_now(const struct network_entry *entry)
{
	return is_left_out(entry, false) ? 0 : call_daemon(make_request(entry), NULL);
}

/* Sent one by one, each would stand in the way of the client's next connection. */
static void add_to_batch(json_t *request)
{
	if (!batch) {
		batch = json_array();
		batch_timer = server_watch(-1, 0, post_batch, NULL);
		timer_set(batch_timer, BATCH_WAIT_MS);
	}
	json_array_append_new(batch, request);
	if (json_array_size(batch) == BATCH_SIZE)
		post_batch(-1, EV_TIMEOUT, NULL);
}

void record_totals(int64_t seq, int64_t sent, int64_t received)
{
	add_to_batch(json_pack("{ss sI sI sI}", "op", "count", "seq", (json_int_t)seq, "bytes",
			       (json_int_t)sent, "bytes_received", (json_int_t)received));
}

char *request_detail(const struct http_request *request)
{
	return xformat("%.32s %.*s", request->method, LONGEST_PATH, request->path);
}

void record_request(const char *host, int port, int64_t command, const struct http_request *request,
		    int status)
{
	auto_free char *start = request_detail(request);
	auto_free char *detail = xformat(status > 0 ? "%s %d" : "%s", start, status);

	add_to_batch(json_pack("{ss s{ss ss si sI so}}", "op", "record", "entry", "op", "request", "host",
			       host, "port", port, "command", (json_int_t)command, "detail",
			       json_text(detail, strlen(detail))));
}

void record_finish(void)
{
	post_batch(-1, EV_TIMEOUT, NULL);
	while (jobs_open(QUEUE_JOURNAL))
		event_base_loop(server.loop, EVLOOP_ONCE);

	auto_free char *count = xformat("%" PRId64 " more refusals", refusals_left_out);
	if (refusals_left_out)
		call_daemon(
			make_request(&(struct network_entry){ count, .rule = "too many refusals to list" }),
			NULL);
}

char *refusal_rule(struct host_verdict verdict)
{
	return verdict.rule ? xformat("deny %s", verdict.rule->entry) : xstrdup(RULE_NOT_ALLOWED);
}
