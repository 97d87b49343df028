#include "gate/ports.h"

#include "gate/connection.h"
#include "gate/jail_helper.h"
#include "gate/server.h"
#include "lib/base/error.h"
#include "lib/base/hash.h"

struct relayed_port {
	enum socket_role role;
	int port;
	struct listener *listener;
	struct relayed_port *prev, *next;
};

static struct relayed_port *relayed_ports;

static void on_accepted(int fd, void *context)
{
	const struct relayed_port *relayed = context;

	if (relayed->role == ROLE_HOST_PORT)
		connection_to_host_port(fd);
	else
		connection_to_published_port(fd, relayed->port);
}

void ports_add_listener(enum socket_role role, int port, int fd)
{
	struct relayed_port *relayed = xalloc(sizeof(*relayed));

	*relayed = (struct relayed_port){ role, port, listener_add(fd, on_accepted, relayed) };
	DL_APPEND(relayed_ports, relayed);
}

void ports_remove_listeners(int port)
{
	struct relayed_port *relayed, *next;

	DL_FOREACH_SAFE(relayed_ports, relayed, next) {
		if ((relayed->role == ROLE_BROWSER ? PORT_OF_LOGIN : relayed->port) != port)
			continue;
		listener_remove(relayed->listener);
		DL_DELETE(relayed_ports, relayed);
		free(relayed);
	}
}

/* As in socket_listen_locally(), a jail without IPv6 gets one listener. */
static int listen_in_jail(int port, struct wire_fds *out)
{
	static const int families[] = { AF_INET, AF_INET6 };

	for (size_t i = 0; i < countof(families); i++) {
		int fd = jail_helper_listen_locally(families[i], port);

		if (fd >= 0)
			out->items[out->count++] = fd;
		else if (fd == -EADDRINUSE)
			return fail(fd, "a program in the jail listens on port %d itself", port);
		else if (families[i] == AF_INET)
			return fail_errno(fd, "cannot open port %d in the jail", port);
	}
	return 0;
}

int ports_change(const json_t *request, struct wire_fds *fds)
{
	const enum socket_role role = json_get_integer(request, "role");
	const int port = (int)json_get_integer(request, "port");
	int r = role == ROLE_HOST_PORT && !fds->count ? listen_in_jail(port, fds) : 0;

	if (r < 0)
		return r;
	ports_remove_listeners(port);
	connections_cut_port(port);
	while (fds->count)
		ports_add_listener(role, port, fds->items[--fds->count]);
	return 0;
}
