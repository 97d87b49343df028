/* The ports of a running session: what listens in its jail, and which ports lead between the jail and the
 * host. The supervisor, `publish` and `allow` keep the record; `ports` and the bare `cowl` read it. */
#pragma once

#include "lib/session/session.h"

enum port_kind {
	/* The jail listens on it, and the host cannot reach it. */
	PORT_PRIVATE,
	PORT_PUBLISHED,
	/* Published by a profile, for a browser login. */
	PORT_LOGIN,
	/* The host's, offered in the jail. */
	PORT_OF_HOST,
};

struct session_port {
	enum port_kind kind;
	/* On the jail's localhost. */
	int port;
	/* On the host's localhost, or 0. */
	int host_port;
	/* Set by ports_list(). */
	bool listening;
};

struct session_ports {
	struct session_port *items;
	size_t count;
	/* A process in the jail's own network, or 0. */
	pid_t jail;
};

#define auto_session_ports auto_with(session_ports_free)
#define ports_foreach(item, ports)                                                                           \
	for (struct session_port * (item) = (ports)->items;                                                  \
	     (item) && (item) < (ports)->items + (ports)->count; (item)++)

void session_ports_free(struct session_ports *ports);
/* The entry for the jail's @port, or NULL. */
struct session_port *ports_find(const struct session_ports *ports, int port);
/* Replaces any entry for the same port of the jail. */
void ports_set(struct session_ports *ports, struct session_port entry);
void ports_remove(struct session_ports *ports, int port);

/* Waits for the lock under which any session takes a port of the host and records that. Returns a descriptor,
 * or -errno, described. */
int ports_lock(const struct project *project);
/* With no record, or a damaged one, @ret stays empty. */
void ports_load(const struct session *session, struct session_ports *ret);
int ports_save(const struct session *session, const struct session_ports *ports);
void ports_forget(const struct session *session);
/* Whether a session of any project has recorded that it holds @host_port. */
bool host_port_is_published(const struct project *any, int host_port);

/* The record together with what listens in the jail now, by port; empty unless the session runs. A login's
 * port is left out while nothing listens on it. */
void ports_list(const struct session *session, struct session_ports *ret);
