#include "fs/fuse/control.h"

#include <poll.h>
#include <sys/socket.h>

#include "fs/fuse/consent.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/session/daemon.h"

#define CLIENT_LIMIT 48
#define PENDING_WAIT_NS (100 * NS_PER_MS)

struct control {
	struct server *server;
	int listen_fd;
	pthread_t acceptor;
	bool started;
	pthread_mutex_t lock;
	pthread_cond_t client_left;
	size_t clients;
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

/* Whatever the client sends next ends the lease, as does its death. */
static int on_lease(struct control_client *client, const json_t *request, json_t **ret)
{
	struct server *server = client->control->server;
	auto_json json_t *release = NULL;
	int64_t point;

	flush_mappings(server);

	with_lock(server->tree);
	int r = tree_lease(server->tree, &point);
	if (r < 0)
		return r;

	auto_json json_t *granted = point_reply(point);
	if (wire_send(client->fd, granted, NULL) == 0)
		wire_receive(client->fd, &release, NULL);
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
		.command = command_of(server->commands, (pid_t)json_get_integer(fields, "pid"),
				      ACTIVITY_WORKING),
		.path = path && *path == '/' ? path : NULL,
		.bytes = json_get_integer(fields, "bytes"),
		.bytes_received = json_get_integer(fields, "bytes_received"),
		.host = json_get_string(fields, "host"),
		.port = (int)json_get_integer(fields, "port"),
		.rule = json_get_string(fields, "rule"),
		.detail = json_get_string(fields, "detail"),
	};

	if (entry.op != OP_CONNECT && entry.op != OP_DENIED && entry.op != OP_POLICY)
		return fail(-EINVAL, "only connections, refusals and changes of policy can be recorded");

	with_lock(server->tree);
	int r = tree_admit(server->tree);
	if (r == 0)
		*ret = json_pack("{sI}", "seq", (json_int_t)tree_journal(server->tree, &entry));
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

static int on_policy(struct control_client *client, const json_t *request, json_t **ret)
{
	struct tree *tree = client->control->server->tree;
	with_lock(tree);

	int r = tree_reload_policy(tree);
	/* A read that waits for this very answer holds a page, and so holds up forgetting its file. */
	tree_await_caches(tree, consent_is_pending() ? PENDING_WAIT_NS : UNTIL_DONE);
	return r;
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
};

static int answer(struct control_client *client)
{
	auto_json json_t *request = NULL;
	auto_json json_t *reply = NULL;

	int r = wire_receive(client->fd, &request, NULL);
	if (r < 0)
		return r;

	const char *op = json_get_string(request, "op");
	size_t i = 0;
	while (i < countof(requests) && (!op || !streq(op, requests[i].op)))
		i++;
	r = i < countof(requests) ? requests[i].handle(client, request, &reply)
				  : fail(-EINVAL, "the session's daemon knows no such request");
	if (r < 0)
		return wire_send_error(client->fd, r);
	if (!reply)
		reply = json_object();
	return wire_send(client->fd, reply, NULL);
}

/* Returns false once the daemon is stopping. */
static bool await_input(const struct control *control, int fd)
{
	struct pollfd events[] = { { control->server->stop_fd, POLLIN }, { fd, POLLIN } };

	return TEMP_FAILURE_RETRY(poll(events, countof(events), -1)) > 0 && !events[0].revents;
}

static void count_clients(struct control *control, int change)
{
	pthread_mutex_lock(&control->lock);
	control->clients += change;
	pthread_cond_broadcast(&control->client_left);
	pthread_mutex_unlock(&control->lock);
}

static void await_clients(struct control *control, size_t at_most)
{
	pthread_mutex_lock(&control->lock);
	while (control->clients > at_most)
		pthread_cond_wait(&control->client_left, &control->lock);
	pthread_mutex_unlock(&control->lock);
}

static void end_client(struct control_client *client)
{
	struct control *control = client->control;

	close(client->fd);
	free(client);
	count_clients(control, -1);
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
		count_clients(control, 1);
		if (pthread_create(&thread, NULL, serve_client, client) == 0)
			pthread_detach(thread);
		else
			end_client(client);
		await_clients(control, CLIENT_LIMIT);
	}
	return NULL;
}

int control_listen(struct server *server, struct control **ret)
{
	int fd = wire_listen(server->session->dir_fd, SESSION_CONTROL);

	if (fd < 0)
		return fail_errno(fd, "cannot listen in '%s'", server->session->path);
	*ret = xalloc(sizeof(**ret));
	**ret = (struct control){ server, fd, .lock = PTHREAD_MUTEX_INITIALIZER,
				  .client_left = PTHREAD_COND_INITIALIZER };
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
	if (control->started)
		pthread_join(control->acceptor, NULL);
	await_clients(control, 0);
}

void control_close(struct control **variable)
{
	auto_free struct control *control = take(*variable);

	if (!control)
		return;
	unlinkat(control->server->session->dir_fd, SESSION_CONTROL, 0);
	close(control->listen_fd);
}
