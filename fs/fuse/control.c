#include "fs/fuse/control.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "fs/fuse/consent.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/session/daemon.h"

#define CLIENT_LIMIT 48
/* How many renewals the holder of a lease may miss before it is continued, and before it is killed. */
#define MISSES_TO_CONTINUE 3
#define MISSES_TO_KILL 20
#define PENDING_WAIT_NS (100 * NS_PER_MS)

struct control {
	struct server *server;
	int listen_fd;
	pthread_t acceptor;
	bool started;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t clients;
	/* The requests other than pings that are being answered, and whether more are taken. */
	size_t requests;
	bool stopping;
	/* Readable once the socket closes. */
	int closed_fd;
};

struct control_client {
	struct control *control;
	int fd;
};

static json_t *point_reply(int64_t point)
{
	return json_pack("{sI}", "point", (json_int_t)point);
}

static int on_now(struct control_client *client, const json_t *request, json_t **ret)
{
	struct server *server = client->control->server;
	int64_t point;

	flush_mappings(server);

	with_lock(server->tree);
	int r = tree_mark_point(server->tree, &point);
	if (r == 0)
		*ret = point_reply(point);
	return r;
}

/* The store cannot be taken from a holder that may wake up and write on. So one that falls silent is first
 * continued, in case it was stopped, and then killed, which every verb is built to survive. */
static void await_release(int fd)
{
	for (int misses = 0;; misses++) {
		auto_json json_t *message = NULL;

		if (poll(&(struct pollfd){ fd, POLLIN }, 1, LEASE_RENEW_MS) > 0) {
			if (wire_receive(fd, &message, NULL) < 0 || !json_object_get(message, "renew"))
				return;
			misses = 0;
		} else if (misses == MISSES_TO_KILL) {
			notice("a cowl command that held up the jail stopped responding, and was killed");
			wire_signal_peer(fd, SIGKILL);
		} else if (misses >= MISSES_TO_CONTINUE) {
			wire_signal_peer(fd, SIGCONT);
		}
	}
}

static int on_lease(struct control_client *client, const json_t *request, json_t **ret)
{
	struct server *server = client->control->server;
	int64_t point;

	flush_mappings(server);

	with_lock(server->tree);
	int r = tree_lease(server->tree, &point);
	if (r < 0)
		return r;

	if (wire_send_new(client->fd, point_reply(point), NULL) == 0)
		await_release(client->fd);
	tree_end_lease(server->tree, point);
	tree_await_caches(server->tree, UNTIL_DONE);
	return 0;
}

static int on_record(struct control_client *client, const json_t *request, json_t **ret)
{
	struct server *server = client->control->server;
	const json_t *fields = json_object_get(request, "entry");
	auto_free char *path = json_exact_value(json_object_get(fields, "path"));
	const struct journal_entry entry = {
		.op = op_from_name(json_get_string(fields, "op")),
		.command = json_get_integer(fields, "command")
				   ?: command_of(server->commands, (pid_t)json_get_integer(fields, "pid"),
						 ACTIVITY_WORKING),
		.path = path && *path == '/' ? path : NULL,
		.bytes = json_get_integer(fields, "bytes"),
		.bytes_received = json_get_integer(fields, "bytes_received"),
		.host = json_get_string(fields, "host"),
		.port = (int)json_get_integer(fields, "port"),
		.rule = json_get_string(fields, "rule"),
		.detail = json_get_string(fields, "detail"),
	};

	if (entry.op != OP_CONNECT && entry.op != OP_REQUEST && entry.op != OP_DENIED &&
	    entry.op != OP_POLICY)
		return fail(-EINVAL,
			    "only connections, requests, refusals and changes of policy can be recorded");

	with_lock(server->tree);
	int r = entry.op == OP_POLICY ? tree_admit(server->tree) : tree_admit_traffic(server->tree);
	if (r == 0)
		*ret = json_pack("{sI sI}", "command", (json_int_t)entry.command, "seq",
				 (json_int_t)tree_journal(server->tree, &entry));
	return r;
}

static int on_count(struct control_client *client, const json_t *request, json_t **ret)
{
	struct tree *tree = client->control->server->tree;
	with_lock(tree);

	int r = tree_admit(tree);
	if (r == 0)
		tree_journal_bytes(tree, json_get_integer(request, "seq"), json_get_integer(request, "bytes"),
				   json_get_integer(request, "bytes_received"));
	return r;
}

static int on_run(struct control_client *client, const json_t *request, json_t **ret)
{
	struct tree *tree = client->control->server->tree;
	const json_t *list = json_object_get(request, "words");
	auto_strings struct strings words = { 0 };

	for (size_t i = 0; i < json_array_size(list); i++)
		strings_push(&words, json_exact_value(json_array_get(list, i)) ?: xstrdup(""));

	with_lock(tree);
	*ret = json_pack("{sI}", "run", (json_int_t)tree_begin_run(tree, &words));
	return 0;
}

static int on_run_end(struct control_client *client, const json_t *request, json_t **ret)
{
	struct tree *tree = client->control->server->tree;
	with_lock(tree);

	tree_end_run(tree, json_get_integer(request, "run"));
	return 0;
}

static int on_policy(struct control_client *client, const json_t *request, json_t **ret)
{
	struct tree *tree = client->control->server->tree;
	with_lock(tree);

	int r = tree_reload_policy(tree);
	/* A read that waits for the user's answer holds a locked page, which the kernel cannot invalidate.
	 * This request may be part of that very answer, so it must not wait for long. */
	tree_await_caches(tree, consent_is_pending() ? PENDING_WAIT_NS : UNTIL_DONE);
	return r;
}

/* The blocks that were read and written show a long copy, during which nothing else moves. */
static int on_ping(struct control_client *client, const json_t *request, json_t **ret)
{
	struct server *server = client->control->server;
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	json_int_t activity = tree_activity(server->tree) + (int64_t)server_request_count(server);
	*ret = json_pack("{sI}", "activity", activity + usage.ru_inblock + usage.ru_oublock);
	return 0;
}

static int on_stats(struct control_client *client, const json_t *request, json_t **ret)
{
	*ret = server_stats(client->control->server);
	return 0;
}

static const struct {
	const char *op;
	int (*handle)(struct control_client *client, const json_t *request, json_t **ret);
} requests[] = {
	{ "now", on_now },     { "lease", on_lease },   { "record", on_record },
	{ "count", on_count }, { "policy", on_policy }, { "stats", on_stats },
	{ "ping", on_ping },   { "run", on_run },       { "run-end", on_run_end },
};

/* Returns false once the socket closes. */
static bool await_input(const struct control *control, int fd)
{
	struct pollfd events[] = { { control->closed_fd, POLLIN }, { fd, POLLIN } };

	return TEMP_FAILURE_RETRY(poll(events, countof(events), -1)) > 0 && !events[0].revents;
}

/* Changes one of the control's two counts. Returns whether it still takes requests. */
static bool add_to(struct control *control, size_t *count, int change)
{
	pthread_mutex_lock(&control->lock);
	*count += change;
	bool open = !control->stopping;
	pthread_cond_broadcast(&control->changed);
	pthread_mutex_unlock(&control->lock);
	return open;
}

static void await_count(struct control *control, const size_t *count, size_t at_most)
{
	pthread_mutex_lock(&control->lock);
	while (*count > at_most)
		pthread_cond_wait(&control->changed, &control->lock);
	pthread_mutex_unlock(&control->lock);
}

static int answer(struct control_client *client)
{
	struct control *control = client->control;
	auto_json json_t *request = NULL;
	auto_json json_t *reply = NULL;

	int r = wire_receive(client->fd, &request, NULL);
	if (r < 0)
		return r;

	const char *op = json_get_string(request, "op");
	size_t i = 0;
	while (i < countof(requests) && (!op || !streq(op, requests[i].op)))
		i++;
	if (i == countof(requests))
		return wire_send_error(client->fd,
				       fail(-EINVAL, "the session's daemon knows no such request"));

	const int counts = requests[i].handle != on_ping;
	const bool taken = add_to(control, &control->requests, counts) || !counts;
	r = taken ? requests[i].handle(client, request, &reply) : 0;
	add_to(control, &control->requests, -counts);
	/* A hang-up tells the client that the store is complete, so it must wait for the last commit. */
	if (!taken) {
		await_input(control, -EBADF);
		return -ESHUTDOWN;
	}
	return wire_reply(client->fd, r, take(reply) ?: json_object());
}

static void end_client(struct control_client *client)
{
	struct control *control = client->control;

	close(client->fd);
	free(client);
	add_to(control, &control->clients, -1);
}

static void *serve_client(void *argument)
{
	struct control_client *client = argument;

	while (await_input(client->control, client->fd) && answer(client) == 0)
		;
	end_client(client);
	return NULL;
}

static void *accept_clients(void *argument)
{
	struct control *control = argument;
	pthread_t thread;

	while (await_input(control, control->listen_fd)) {
		int fd = accept4(control->listen_fd, NULL, NULL, SOCK_CLOEXEC);
		if (fd < 0)
			continue;

		struct control_client *client = xalloc(sizeof(*client));
		*client = (struct control_client){ control, fd };
		add_to(control, &control->clients, 1);
		if (pthread_create(&thread, NULL, serve_client, client) == 0)
			pthread_detach(thread);
		else
			end_client(client);
		await_count(control, &control->clients, CLIENT_LIMIT);
	}
	return NULL;
}

int control_listen(struct server *server, struct control **ret)
{
	auto_close int closed_fd = or_errno(eventfd(0, EFD_CLOEXEC));
	int fd = closed_fd < 0 ? closed_fd : wire_listen(server->session->dir_fd, SESSION_CONTROL);

	if (fd < 0)
		return fail_errno(fd, "cannot listen in '%s'", server->session->path);
	*ret = xalloc(sizeof(**ret));
	**ret = (struct control){ server, fd, .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER, .closed_fd = take_fd(&closed_fd) };
	return 0;
}

int control_start(struct control *control)
{
	int r = -pthread_create(&control->acceptor, NULL, accept_clients, control);

	control->started = r == 0;
	return r < 0 ? fail_errno(r, "cannot start a thread") : 0;
}

void control_stop(struct control *control)
{
	pthread_mutex_lock(&control->lock);
	control->stopping = true;
	pthread_mutex_unlock(&control->lock);
	await_count(control, &control->requests, 0);
}

void control_close(struct control **variable)
{
	auto_free struct control *control = take(*variable);

	if (!control)
		return;
	unlinkat(control->server->session->dir_fd, SESSION_CONTROL, 0);
	eventfd_write(control->closed_fd, 1);
	if (control->started)
		pthread_join(control->acceptor, NULL);
	await_count(control, &control->clients, 0);
	close(control->listen_fd);
	close(control->closed_fd);
}
