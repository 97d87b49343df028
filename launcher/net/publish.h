/* Takes ports of the host for a session, and changes the ports of one that runs. The supervisor calls it when
 * a run starts, and `publish`, `allow` and `deny` later. Each function describes its failure. */
#pragma once

#include "lib/base/wire.h"
#include "lib/net/gate_protocol.h"
#include "lib/session/ports.h"

/* When a taken port of the host may be replaced by the next free one. */
enum port_fallback {
	FALLBACK_NEVER,
	FALLBACK_IF_SESSION_HOLDS_IT,
	FALLBACK_ALWAYS,
};

/* Listens on the host's localhost for the jail's @port, at @host_port or as @fallback allows, and notes that
 * in @ports. If they have that port already, @out_fds gets no sockets. The caller holds ports_lock(). */
int host_port_take(const struct project *project, int port, int host_port, enum port_fallback fallback,
		   struct session_ports *ports, struct wire_fds *out_fds);

/* The rest are for a running session with a gate. This sends it a "port" request of gate_protocol.h. */
int port_request(const struct session *session, enum socket_role role, int port, const struct wire_fds *fds);
/* With @host_port 0 any will do. Returns the one it got. */
int port_publish_now(const struct session *session, int port, int host_port);
int port_bring_in_now(const struct session *session, int port);
/* Closes the jail's @port if it is of that @kind, and cuts its connections. */
int port_close_now(const struct session *session, int port, enum port_kind kind);
