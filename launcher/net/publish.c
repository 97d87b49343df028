#include "launcher/net/publish.h"

#include "lib/base/error.h"
#include "lib/net/sockets.h"
#include "lib/policy/hosts.h"

#define PORTS_TRIED 200

/* A port that the jail is offered belongs to a server of the user's, even while that is down. */
static bool is_spoken_for(const struct session_ports *ports, int port, int host_port)
{
	ports_foreach(entry, ports)
		if (entry->port != port && (entry->host_port ?: entry->port) == host_port)
			return true;
	return false;
}

static int listen_on_host(const struct session_ports *ports, int port, int host_port, struct wire_fds *out)
{
	const struct session_port *own = ports_find(ports, port);

	if (own && own->host_port == host_port)
		return 0;

	int r = socket_listen_locally(host_port, out->items);
	if (r == 0)
		out->count = out->items[1] < 0 ? 1 : 2;
	return r;
}

int host_port_take(const struct project *project, int port, int host_port, enum port_fallback fallback,
		   struct session_ports *ports, struct wire_fds *out_fds)
{
	int r = listen_on_host(ports, port, host_port, out_fds);
	const bool may_move = r == -EADDRINUSE && (fallback == FALLBACK_IF_SESSION_HOLDS_IT
							   ? host_port_is_published(project, host_port)
							   : fallback == FALLBACK_ALWAYS);
	int taken = host_port;

	while (may_move && r == -EADDRINUSE && ++taken <= UINT16_MAX && taken < host_port + PORTS_TRIED)
		if (!is_spoken_for(ports, port, taken))
			r = listen_on_host(ports, port, taken, out_fds);
	if (r < 0) {
		error_describe(r, "cannot publish port %d", host_port);
		hint("%s, or name another port of the host, as in %d:%d",
		     r == -EACCES ? "only root can take a port below 1024; use a higher one"
				  : "stop what listens there on the host",
		     port, r == -EACCES ? 8000 + port : host_port % UINT16_MAX + 1);
		return r;
	}
	ports_set(ports, (struct session_port){ PORT_PUBLISHED, port, taken });
	return 0;
}

int port_request(const struct session *session, enum socket_role role, int port, const struct wire_fds *fds)
{
	auto_close int gate = wire_connect(session->dir_fd, SESSION_GATE);
	int r = wire_send_new(gate, json_pack("{ss si si}", "op", "port", "role", role, "port", port), fds);

	if (r == 0 && (r = wire_receive_reply(gate, NULL)) != -EPIPE)
		return r;
	return fail_errno(r, "cannot reach the network of the session '%s'", session->name);
}

/* Takes the lock, and returns its descriptor. */
static int open_record(const struct session *session, struct session_ports *ret)
{
	auto_close int lock = ports_lock(session->project);

	if (lock < 0)
		return lock;
	ports_load(session, ret);
	if (!ret->jail)
		return fail(-EAGAIN, "the session '%s' is starting, ending or running under an older cowl",
			    session->name);
	return take_fd(&lock);
}

int port_publish_now(const struct session *session, int port, int host_port)
{
	auto_session_ports struct session_ports ports = { 0 };
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_close int lock = open_record(session, &ports);
	int r = lock < 0 ? lock
			 : host_port_take(session->project, port, host_port ?: port,
					  host_port ? FALLBACK_NEVER : FALLBACK_ALWAYS, &ports, &fds);

	if (r == 0 && fds.count)
		r = port_request(session, ROLE_PUBLISH, port, &fds);
	return r ?: ports_save(session, &ports) ?: ports_find(&ports, port)->host_port;
}

int port_bring_in_now(const struct session *session, int port)
{
	auto_session_ports struct session_ports ports = { 0 };
	auto_close int lock = open_record(session, &ports);
	const struct session_port *own = ports_find(&ports, port);

	if (lock < 0 || (own && own->kind == PORT_OF_HOST))
		return lock < 0 ? lock : 0;
	ports_set(&ports, (struct session_port){ PORT_OF_HOST, port, port });
	return port_request(session, ROLE_HOST_PORT, port, NULL) ?: ports_save(session, &ports);
}

int port_close_now(const struct session *session, int port, enum port_kind kind)
{
	auto_session_ports struct session_ports ports = { 0 };
	auto_close int lock = ports_lock(session->project);

	ports_load(session, &ports);

	const struct session_port *own = ports_find(&ports, port);
	if (lock < 0 || !own || own->kind != kind)
		return lock < 0 ? lock : 0;
	ports_remove(&ports, port);
	return port_request(session, ROLE_END, port, NULL) ?: ports_save(session, &ports);
}
