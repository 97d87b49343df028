/* The supervisor's part: offering sockets, and starting and stopping the children that serve them. */
#include "launcher/net/start.h"

#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>

#include "launcher/net/plan.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"
#include "lib/base/wire.h"
#include "lib/net/sockets.h"

#define STOP_WAIT_MS 20000

enum cause {
	CAUSE_TRAFFIC,
	CAUSE_QUESTION,
	CAUSE_SERVER_GONE,
};

/* Once only: the supervisor has no descriptor by which to take the jail's sockets out again. */
static int watch(const struct gate *gate, int fd, enum cause cause)
{
	struct epoll_event event = { EPOLLIN | EPOLLONESHOT, { .u32 = cause } };

	return or_errno(epoll_ctl(gate->epoll_fd, EPOLL_CTL_ADD, fd, &event));
}

int gate_offer(const struct gate *gate, enum socket_role role, int port, int fd)
{
	auto_close int offered = fd;
	int r = fd < 0 ? fd : role == ROLE_CERTIFICATES ? 0 : watch(gate, fd, CAUSE_TRAFFIC);

	return r < 0 ? r
		     : wire_send_new(gate->offers[0], json_pack("{si si}", "role", role, "port", port),
				     &(struct wire_fds){ { offered }, 1 });
}

int gate_offer_port(const struct gate *gate, enum socket_role role, int port)
{
	int fds[2];
	int r = socket_listen_locally(port, fds);

	if (r < 0)
		return r;
	r = gate_offer(gate, role, port, fds[0]);
	return fds[1] < 0 ? r : gate_offer(gate, role, port, fds[1]) ?: r;
}

static int start_child(const struct gate *gate, const char *job, const json_t *message,
		       const struct wire_fds *fds, struct gate_child *ret)
{
	auto_free char *program = install_program("cowl-gate");
	const char *argv[] = { program, job, gate->session->project->root, gate->session->name, NULL };
	int pair[2];
	int r = wire_pair(pair);

	if (r < 0)
		return fail_errno(r, "cannot start the gate");

	auto_close int near = pair[0];
	auto_close int far = pair[1];
	r = wire_send(near, message, fds);
	if (r >= 0)
		r = spawn_start(&(struct spawn){ argv, SPAWN_FDS(SPAWN_NULL, SPAWN_NULL, STDERR_FILENO, far),
						 .detached = true });
	if (r < 0)
		return fail_errno(r, "cannot start '%s'", program);
	*ret = (struct gate_child){ r, take_fd(&near) };
	return 0;
}

static bool wants_authority(const struct network_plan *plan)
{
	return json_is_true(json_object_get(plan->setup, "authority"));
}

static int receive_authority(struct gate *gate)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *reply = NULL;
	int r = wire_receive(gate->server.wire, &reply, &fds);

	if (r == 0 && !fds.count)
		return fail(-EIO, "%s", json_get_string(reply, "error") ?: "the gate made no certificate");
	gate->authority = xstrdup_or_null(json_get_string(reply, "authority"));
	return r ?: read_all(fds.items[0], SIZE_MAX / 2, &gate->java_store);
}

static int start_server(struct gate *gate)
{
	/* From here on only the gate holds the sockets, so they close if it dies or cannot start. */
	auto_close int offers = take_fd(&gate->offers[1]);
	auto_close int rules = hosts_pack(&gate->plan.hosts);

	if (rules < 0)
		return fail_errno(rules, "cannot start the gate");

	int r = start_child(gate, "serve", gate->plan.setup, &(struct wire_fds){ { rules, offers }, 2 },
			    &gate->server);
	if (r >= 0 && wants_authority(&gate->plan))
		r = receive_authority(gate);
	if (r < 0)
		return r == -EPIPE ? fail(r, "the gate ended as it started") : r;
	return watch(gate, gate->server.wire, CAUSE_SERVER_GONE);
}

/* Nobody looks up an address, so its port has to be open before the first try. */
static bool allows_address(const struct network_plan *plan)
{
	for (size_t i = 0; i < plan->hosts.count; i++) {
		if (plan->hosts.rules[i].effect != EFFECT_DENY &&
		    host_is_address(plan->hosts.rules[i].pattern.name))
			return true;
	}
	return false;
}

static int publish_port(struct gate *gate, const struct planned_port *planned)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	int r = host_port_take(gate->session->project, planned->port, planned->host_port, planned->fallback,
			       &gate->ports, &fds);

	while (r == 0 && fds.count)
		r = gate_offer(gate, ROLE_PUBLISH, planned->port, fds.items[--fds.count]);
	if (r < 0)
		return r;

	const int host_port = ports_find(&gate->ports, planned->port)->host_port;
	if (host_port != planned->host_port)
		notice("your port %d is taken, so the jail's port %d is at http://localhost:%d",
		       planned->host_port, planned->port, host_port);
	return 0;
}

static int open_ports(struct gate *gate)
{
	const struct planned_port *const ports = gate->plan.ports;
	const size_t count = gate->plan.port_count;

	ports_forget(gate->session);
	if (!count)
		return 0;

	/* All are noted first, so that one which has to move does not take the place of another. */
	for (size_t i = 0; i < count; i++)
		if (ports[i].kind != PORT_LOGIN)
			ports_set(&gate->ports,
				  (struct session_port){ ports[i].kind, ports[i].port,
							 ports[i].kind == PORT_OF_HOST ? ports[i].port : 0 });

	auto_close int lock = ports_lock(gate->session->project);
	int r = lock < 0 ? lock : 0;
	for (size_t i = 0; r == 0 && i < count; i++)
		if (ports[i].kind == PORT_PUBLISHED)
			r = publish_port(gate, &ports[i]);
		/* A taken one belongs to another session, or to the same agent on the host. */
		else if (ports[i].kind == PORT_LOGIN &&
			 gate_offer_port(gate, ROLE_PUBLISH, ports[i].port) == 0)
			ports_set(&gate->ports,
				  (struct session_port){ PORT_LOGIN, ports[i].port, ports[i].port });
	if (r == 0)
		gate_record_ports(gate, 0);
	return r;
}

/* A full disk must not stop a run, in which the user may want to make room. */
void gate_record_ports(struct gate *gate, pid_t jail)
{
	gate->ports.jail = gate_wants_namespace(gate) ? jail : 0;
	if (ports_save(gate->session, &gate->ports) < 0)
		error_clear();
}

static int listen_for_questions(struct gate *gate)
{
	if (!getenv("TMUX") && !getenv("WAYLAND_DISPLAY") && !getenv("DISPLAY"))
		return 0;

	int r = ask_listen(gate->session, true, &gate->prompts);
	return r < 0 ? r : watch(gate, gate->prompts.fd, CAUSE_QUESTION);
}

static int prepare(struct gate *gate, bool has_terminal)
{
	gate->epoll_fd = or_errno(epoll_create1(EPOLL_CLOEXEC));

	int r = gate->epoll_fd < 0 ? gate->epoll_fd : wire_pair(gate->offers);
	if (r >= 0 && gate->plan.mode == NET_GATE)
		r = gate_offer(gate, ROLE_CONTROL, 0, wire_listen(gate->session->dir_fd, SESSION_GATE));
	if (r < 0)
		return fail_errno(r, "cannot make the gate's sockets");

	r = open_ports(gate);
	if (r >= 0 && has_terminal)
		r = listen_for_questions(gate);
	return r >= 0 && (allows_address(&gate->plan) || wants_authority(&gate->plan)) ? start_server(gate)
										       : r;
}

int gate_open(const struct session *session, const json_t *policy, bool has_terminal, struct gate **ret)
{
	auto_with(gate_close) struct gate *gate = xalloc(sizeof(*gate));

	*gate = (struct gate){ .session = session, .epoll_fd = -1, .offers = { -1, -1 } };

	int r = network_plan_read(policy, &gate->plan);
	if (r >= 0)
		r = prepare(gate, has_terminal);
	if (r < 0)
		return r;
	*ret = take(gate);
	return 0;
}

/* The gate answers requests only once it has opened its ports, so any request will do. */
int gate_await_ports(struct gate *gate)
{
	int r = allows_address(&gate->plan) ? port_request(gate->session, ROLE_END, 0, NULL) : 0;

	/* A gate that could not start has said why. */
	return r < 0 ? gate_serve(gate) ?: r : 0;
}

bool gate_wants_namespace(const struct gate *gate)
{
	return gate->plan.mode != NET_HOST;
}

/* A client such as gh or cargo sends nothing without a token, whose place the gate then fills. */
static void add_placeholders(const struct network_plan *plan, struct strings *out)
{
	auto_strings struct strings names = { 0 };

	array_foreach(item, json_object_get(plan->setup, "secrets")) {
		strings_add(&names, json_get_string(item, "name"));
		strings_push(out, xformat("%s=%s", json_get_string(item, "name"),
					  json_get_string(item, "placeholder")));
	}
	array_foreach(item, plan->hosts.logins) {
		const char *name = json_get_string(item, "variable");

		if (name && !strings_has(&names, name))
			strings_push(out, xformat("%s=cowl-placeholder", name));
	}
}

void gate_environment(const struct gate *gate, struct strings *out)
{
	add_placeholders(&gate->plan, out);
	strings_foreach(variable, &gate->plan.trust.variables)
		strings_add(out, *variable);
	for (size_t i = 0; gate->authority && i < gate->plan.trust.more_variables.count; i++)
		strings_add(out, gate->plan.trust.more_variables.items[i]);
	if (gate->plan.ssh_agent)
		strings_add(out, "SSH_AUTH_SOCK=" GATE_FOLDER "/" SSH_AGENT_NAME);
	if (gate->plan.login_callback)
		strings_add(out, "BROWSER=" GATE_FOLDER "/" BROWSER_NAME);
}

int gate_fd(const struct gate *gate)
{
	return gate->epoll_fd;
}

static int start_prompter(struct gate *gate)
{
	auto_json json_t *setup = json_object();
	int r = start_child(gate, "prompt", setup, &(struct wire_fds){ { gate->prompts.fd }, 1 },
			    &gate->prompter);

	/* So that questions stop waiting for a prompter that has ended. */
	close_fd(&gate->prompts.fd);
	return r;
}

int gate_serve(struct gate *gate)
{
	struct epoll_event event;

	if (epoll_wait(gate->epoll_fd, &event, 1, 0) < 1)
		return 0;
	if (event.data.u32 == CAUSE_QUESTION)
		return start_prompter(gate);
	if (event.data.u32 == CAUSE_TRAFFIC)
		return gate->offers[1] < 0 ? 0 : start_server(gate);

	int r = wire_receive_reply(gate->server.wire, NULL);
	return r < 0 && r != -EPIPE ? r : fail(-EPIPE, "the gate has ended, so the network is closed");
}

static void stop_child(struct gate_child *child)
{
	if (child->pid <= 0)
		return;

	shutdown(child->wire, SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ child->wire, POLLRDHUP }, 1, STOP_WAIT_MS)) == 0)
		kill(child->pid, SIGKILL);
	process_wait(child->pid);
	close_fd(&child->wire);
}

/* A short command can be refused and end before the supervisor has looked. */
static void serve_leftovers(struct gate *gate)
{
	struct epoll_event event;

	while (gate->offers[1] >= 0 && epoll_wait(gate->epoll_fd, &event, 1, 0) == 1) {
		if (event.data.u32 == CAUSE_TRAFFIC && start_server(gate) < 0)
			error_report(-EIO);
	}
}

void gate_close(struct gate **pointer)
{
	auto_free struct gate *gate = take(*pointer);

	if (!gate)
		return;
	close_fd(&gate->offers[0]);
	serve_leftovers(gate);
	ask_listener_close(&gate->prompts);
	stop_child(&gate->prompter);
	stop_child(&gate->server);
	if (gate->plan.mode == NET_GATE)
		unlinkat(gate->session->dir_fd, SESSION_GATE, 0);
	ports_forget(gate->session);
	session_ports_free(&gate->ports);
	close_fd(&gate->offers[1]);
	close_fd(&gate->epoll_fd);
	network_plan_free(&gate->plan);
	free(gate->authority);
	buf_free(&gate->java_store);
}
