/* What a run asks of the network, read from its policy. start.c and enter.c carry it out. */
#pragma once

#include "launcher/net/publish.h"
#include "launcher/net/start.h"
#include "lib/ask/ask.h"
#include "lib/net/certificates.h"
#include "lib/net/gate_protocol.h"
#include "lib/policy/hosts.h"
#include "lib/policy/policy.h"

#define SSH_AGENT_NAME "ssh-agent"
#define BROWSER_NAME "browser"

enum net_mode {
	NET_GATE,
	NET_NONE,
	NET_HOST,
};

struct planned_port {
	enum port_kind kind;
	int port;
	int host_port;
	enum port_fallback fallback;
	enum layer layer;
};

struct network_plan {
	enum net_mode mode;
	struct hosts hosts;
	/* One for each port of the jail. */
	struct planned_port *ports;
	size_t port_count;
	bool login_callback;
	bool ssh_agent;
	/* The jail's /etc/hosts, unless it shares the host's network. */
	char *hosts_file;
	/* The message that starts the gate; see gate_protocol.h. */
	json_t *setup;
	struct trust trust;
};

/* Prints warnings, and describes failure. Free @ret in either case. */
int network_plan_read(const json_t *policy, struct network_plan *ret);
void network_plan_free(struct network_plan *plan);

/* A child, and the wire whose shutting ends it. */
struct gate_child {
	pid_t pid;
	int wire;
};

struct gate {
	const struct session *session;
	struct network_plan plan;
	/* The certificate that the gate signs with, if it reads requests from the start; and the same for
	 * Java. */
	char *authority;
	struct buf java_store;
	/* Watches all that calls for a child. The jail's builder shares it, and adds its own sockets. */
	int epoll_fd;
	/* The wire of offers: the end for sending, and the gate's. */
	int offers[2];
	struct session_ports ports;
	struct ask_listener prompts;
	struct gate_child server;
	struct gate_child prompter;
};

/* Leaves the socket @fd, which it closes, for the gate, and has the gate started once it is readable.
 * Passes on a negative @fd. */
int gate_offer(const struct gate *gate, enum socket_role role, int port, int fd);
/* The same for listeners on @port of this network namespace's localhost. */
int gate_offer_port(const struct gate *gate, enum socket_role role, int port);
