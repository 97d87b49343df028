#include "launcher/session/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "launcher/jail/pasted_copies.h"
#include "launcher/session/services.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/json_values.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"
#include "lib/policy/entries.h"
#include "lib/policy/policy.h"
#include "lib/session/daemon.h"
#include "lib/session/shared_versions.h"
#include "lib/session/throwaway.h"

#define MAX_CLIENTS 64

enum client_state {
	CLIENT_CONNECTED,
	CLIENT_JOINED,
	/* For the session's end. */
	CLIENT_WAITING,
};

struct attached_client {
	int fd;
	enum client_state state;
};

struct supervisor {
	struct services services;
	int listen_fd;
	/* Where the standard error of this process and its helpers comes out. */
	int notices_fd;
	struct attached_client clients[MAX_CLIENTS];
	size_t client_count;
	/* When a stop turns into a kill, or 0. */
	int64_t deadline;
	bool over;
	/* The latest cowl-review that was started for the daemon, or 0. */
	pid_t head_helper;
};

enum {
	WATCH_DAEMON,
	WATCH_INIT,
	WATCH_MOUNTS,
	WATCH_NOTICES,
	WATCH_GATE,
	WATCH_INSIDE,
	WATCH_LISTENER,
	WATCH_CLIENTS
};

static void relay_notices(const struct supervisor *supervisor)
{
	char text[4096];

	for (ssize_t length; (length = read(supervisor->notices_fd, text, sizeof(text))) > 0;)
		for (size_t i = 0; i < supervisor->client_count; i++)
			wire_send_new(supervisor->clients[i].fd,
				      json_pack("{ss so}", "op", "notice", "text", json_text(text, length)),
				      NULL);
}

static struct attached_client *find_joined(struct supervisor *supervisor,
					   const struct attached_client *except)
{
	for (size_t i = 0; i < supervisor->client_count; i++)
		if (supervisor->clients[i].state == CLIENT_JOINED && &supervisor->clients[i] != except)
			return &supervisor->clients[i];
	return NULL;
}

static void drop(struct supervisor *supervisor, struct attached_client *client)
{
	close_fd(&client->fd);
	*client = supervisor->clients[--supervisor->client_count];
}

static void join(struct supervisor *supervisor, struct attached_client *client, int leader_fd)
{
	auto_strings struct strings variables = { 0 };
	int r = supervisor->deadline ? fail(-EAGAIN, "the session is being stopped")
				     : jail_admit(&supervisor->services.jail, leader_fd);
	if (r < 0) {
		wire_send_error(client->fd, r);
		return;
	}

	gate_environment(supervisor->services.gate, &variables);
	client->state = CLIENT_JOINED;
	wire_send_new(client->fd,
		      json_pack("{ss so sO*}", "op", "joined", "environment",
				json_list(&variables, json_exact), "env",
				policy_entries(supervisor->services.policy, "env")),
		      NULL);
}

static void leave(struct supervisor *supervisor, struct attached_client *client)
{
	if (!find_joined(supervisor, client)) {
		supervisor->over = true;
		return;
	}
	wire_send_new(client->fd, json_pack("{ss}", "op", "ended"), NULL);
	drop(supervisor, client);
}

static void stop(struct supervisor *supervisor, struct attached_client *client)
{
	client->state = CLIENT_WAITING;
	if (supervisor->deadline)
		return;
	supervisor->deadline = clock_ns(CLOCK_MONOTONIC) + GRACE_MS * NS_PER_MS;
	notice("stopping the session '%s'", supervisor->services.session->name);
	services_ask_to_stop(&supervisor->services);
}

/* It is either done or no longer wanted, and an edit that is cut short is undone. */
static void end_head_helper(struct supervisor *supervisor)
{
	if (supervisor->head_helper > 0 && kill(supervisor->head_helper, SIGKILL) == 0)
		process_wait(supervisor->head_helper);
	supervisor->head_helper = 0;
}

/* The daemon waits for the helper to close the connection, which it gets as its standard output. */
static void start_head_helper(struct supervisor *supervisor, struct attached_client *daemon,
			      const json_t *request)
{
	const struct session *session = supervisor->services.session;
	auto_free char *git_dir = json_exact_value(json_object_get(request, "git_dir"));
	const char *argv[] = { "cowl-review", "host-head", session->project->root,
			       session->name, git_dir,     NULL };
	auto_free char *program = install_program(argv[0]);

	end_head_helper(supervisor);
	supervisor->head_helper =
		spawn_start(&(struct spawn){ argv, program, SPAWN_FDS(SPAWN_NULL, daemon->fd, SPAWN_NULL) });
	drop(supervisor, daemon);
}

static void lend_root(struct supervisor *supervisor, struct attached_client *client)
{
	wire_send_new(client->fd, json_object(),
		      &(struct wire_fds){ { supervisor->services.jail.root_fd }, 1 });
	drop(supervisor, client);
}

static void answer_client(struct supervisor *supervisor, struct attached_client *client)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;
	const char *op =
		wire_receive(client->fd, &request, &fds) == 0 ? json_get_string(request, "op") : NULL;

	if (op && streq(op, "join") && fds.count == 1)
		join(supervisor, client, fds.items[0]);
	else if (op && streq(op, "stop"))
		stop(supervisor, client);
	else if (op && streq(op, "root"))
		lend_root(supervisor, client);
	else if (op && streq(op, "host-head"))
		start_head_helper(supervisor, client, request);
	else
		leave(supervisor, client);
}

/* A client that is suspended reads nothing, and must not hold up the others. */
static void add_client(struct supervisor *supervisor, int fd, enum client_state state)
{
	if (fd >= 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
		supervisor->clients[supervisor->client_count++] = (struct attached_client){ fd, state };
}

static int milliseconds_left(const struct supervisor *supervisor)
{
	int64_t left = supervisor->deadline - clock_ns(CLOCK_MONOTONIC);

	return supervisor->deadline ? (int)(MAX(left, 0) / NS_PER_MS) : -1;
}

static void warn_of(int result)
{
	if (result < 0)
		error_report(result);
}

static int serve_once(struct supervisor *supervisor)
{
	struct services *services = &supervisor->services;
	size_t count = supervisor->client_count;
	struct pollfd watched[WATCH_CLIENTS + MAX_CLIENTS] = {
		[WATCH_DAEMON] = { services->daemon_fd },
		[WATCH_INIT] = { services->jail.wire_fd },
		[WATCH_MOUNTS] = { services->jail.mounts_fd, POLLPRI },
		[WATCH_NOTICES] = { supervisor->notices_fd, POLLIN },
		[WATCH_GATE] = { gate_fd(services->gate), POLLIN },
		[WATCH_INSIDE] = { services->inside.listen_fd, POLLIN },
		[WATCH_LISTENER] = { count < MAX_CLIENTS ? supervisor->listen_fd : -1, POLLIN },
	};

	for (size_t i = 0; i < count; i++)
		watched[WATCH_CLIENTS + i] = (struct pollfd){ supervisor->clients[i].fd, POLLIN };
	if (poll(watched, WATCH_CLIENTS + count, milliseconds_left(supervisor)) < 0 && errno != EINTR)
		return fail_errno(last_error(), "cannot watch the session");
	if (watched[WATCH_DAEMON].revents)
		return services_lost_daemon(services);
	if (watched[WATCH_INIT].revents)
		return jail_lost(&services->jail);
	if (watched[WATCH_MOUNTS].revents)
		warn_of(jail_mend(&services->jail, services->gate));
	if (watched[WATCH_GATE].revents)
		warn_of(gate_serve(services->gate));
	if (watched[WATCH_INSIDE].revents)
		warn_of(inside_serve(&services->inside, services->session));
	relay_notices(supervisor);
	/* Backwards, since dropping a client moves the last one. */
	for (size_t i = count; i-- > 0 && !supervisor->over;)
		if (watched[WATCH_CLIENTS + i].revents)
			answer_client(supervisor, &supervisor->clients[i]);
	if (watched[WATCH_LISTENER].revents)
		add_client(supervisor, accept4(supervisor->listen_fd, NULL, NULL, SOCK_CLOEXEC),
			   CLIENT_CONNECTED);
	supervisor->over |= milliseconds_left(supervisor) == 0;
	return 0;
}

/* Returns whether a client has taken on the report. One that never joined is only hung up on, and retries. */
static bool send_last_messages(struct supervisor *supervisor, int error, json_t *report)
{
	auto_free char *message = xstrdup(error_message(error));
	auto_free char *advice = xstrdup(error_hints());
	const struct attached_client *reporter = find_joined(supervisor, NULL);
	bool reported = false;

	for (size_t i = 0; i < supervisor->client_count; i++) {
		const struct attached_client *client = &supervisor->clients[i];

		if (client->state == CLIENT_CONNECTED)
			continue;
		if (error < 0)
			wire_send_new(client->fd,
				      json_pack("{so so si}", "error", json_text(message, strlen(message)),
						"hint", json_text(advice, strlen(advice)), "errno", EIO),
				      NULL);
		else if (client == reporter)
			reported = wire_send(client->fd, report, NULL) == 0;
		else
			wire_send_new(client->fd, json_pack("{ss}", "op", "ended"), NULL);
	}
	return reported;
}

/* No stream of the first client may stay open here, or its pipeline would last as long as the session. */
static int detach(struct supervisor *supervisor)
{
	int notices[2];

	setsid();
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(notices, O_CLOEXEC | O_NONBLOCK) < 0 || dup2(notices[1], STDERR_FILENO) < 0)
		return fail_errno(last_error(), "cannot start the session");
	close(notices[1]);
	supervisor->notices_fd = notices[0];
	supervisor->listen_fd = wire_listen(supervisor->services.session->dir_fd, SUPERVISOR_SOCKET);
	if (supervisor->listen_fd < 0)
		return fail_errno(supervisor->listen_fd, "cannot make a socket in '%s'",
				  supervisor->services.session->path);
	return process_silence(STDIN_FILENO, STDOUT_FILENO);
}

int supervisor_drop_session(struct session *session, const json_t *ended)
{
	bool is_empty = json_is_false(json_object_get(ended, "pending")) ||
			json_is_false(json_object_get(ended, "notable"));

	if (name_is_throwaway(session->name))
		return 0;
	return is_empty && !session_keeps_shared_versions(session)
		       ? session_destroy(session)
		       : session_discard(session, clock_ns(CLOCK_REALTIME));
}

static _Noreturn void supervise(struct session *session, const json_t *policy, int first_fd)
{
	struct supervisor supervisor = { SERVICES_INIT(session), .listen_fd = -EBADF, .notices_fd = -EBADF };
	auto_json json_t *report =
		json_pack("{ss sb sb}", "op", "ended", "last", true, "rm", policy_flag(policy, "rm"));

	add_client(&supervisor, first_fd, CLIENT_JOINED);
	supervisor.services.has_terminal =
		isatty(STDIN_FILENO) || isatty(STDERR_FILENO) || policy_flag(policy, "detach");
	pasted_copies_remove(session);
	int r = detach(&supervisor);
	if (r == 0)
		r = services_start(&supervisor.services, policy);
	while (r == 0 && !supervisor.over)
		r = serve_once(&supervisor);

	end_head_helper(&supervisor);
	r = services_stop(&supervisor.services, r, report);
	relay_notices(&supervisor);
	unlinkat(session->dir_fd, SUPERVISOR_SOCKET, 0);
	session_unlock(session);
	if (!send_last_messages(&supervisor, r, report) && policy_flag(policy, "rm"))
		supervisor_drop_session(session, report);
	_exit(r < 0);
}

int supervisor_start(struct session *session, const json_t *policy, pid_t *ret_pid)
{
	int wire[2];
	int r = wire_pair(wire);
	if (r < 0)
		return fail_errno(r, "cannot start the session");

	auto_close int own_fd = wire[0];
	auto_close int other_fd = wire[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail_errno(last_error(), "cannot start the session");
	if (pid == 0) {
		close_fd(&own_fd);
		process_title_set("cowl-supervisor");
		supervise(session, policy, other_fd);
	}
	session_unlock(session);
	*ret_pid = pid;
	return take_fd(&own_fd);
}

int supervisor_connect(const struct session *session)
{
	int fd = wire_connect(session->dir_fd, SUPERVISOR_SOCKET);

	/* A supervisor that was stopped would never answer. */
	wire_signal_peer(fd, SIGCONT);
	return fd == -ENOENT || fd == -ECONNREFUSED ? -ESRCH : fd;
}

int supervisor_jail_root(const struct session *session)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_close int fd = supervisor_connect(session);
	int r = wire_send_new(fd, json_pack("{ss}", "op", "root"), NULL);

	/* A notice may come first. */
	while (r == 0 && !fds.count) {
		auto_json json_t *reply = NULL;

		r = wire_receive(fd, &reply, &fds);
	}
	return r < 0 ? fail_errno(r, "cannot reach the jail of '%s'", session->name) : take_fd(&fds.items[0]);
}

/* In raw mode a line break alone would not return to the margin. */
static void print_notice(const char *text)
{
	bool on_terminal = isatty(STDERR_FILENO);
	auto_buf struct buf out = { 0 };

	for (; *text; text++) {
		if (*text == '\n' && on_terminal)
			buf_putc(&out, '\r');
		buf_putc(&out, *text);
	}
	write_all(STDERR_FILENO, buf_text(&out), out.length);
}

int supervisor_receive(int fd, json_t **ret)
{
	auto_json json_t *message = NULL;
	int r = wire_receive_reply(fd, &message);

	/* A peer that closes with our request unread resets the wire, ahead of its own last words. */
	if (r == -EPIPE)
		r = wire_receive_reply(fd, &message);
	if (r == 0 && json_get_string(message, "text"))
		print_notice(json_get_string(message, "text"));
	else if (r == 0)
		*ret = take(message);
	return r;
}

int supervisor_call(int fd, const char *op, int passed_fd, json_t **ret)
{
	/* If it has gone, its last words are still to be read. */
	int r = wire_send_new(fd, json_pack("{ss}", "op", op),
			      &(struct wire_fds){ { passed_fd }, passed_fd >= 0 });

	for (r = r == -EPIPE || r == -ECONNRESET ? 0 : r; r == 0 && !*ret;)
		r = supervisor_receive(fd, ret);
	return r;
}
