/* Makes internet addresses and sockets, for the launcher and the gate. Those made here are non-blocking
 * and close-on-exec. IPv4 addresses and ports are in host byte order. */
#pragma once

#include <netinet/in.h>

#include "lib/base/cleanup.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

union address address_v4(uint32_t ip, int port);
union address address_loopback(int family, int port);
void address_set_port(union address *address, int port);
int address_port(const union address *address);
socklen_t address_length(const union address *address);

/* Each returns a descriptor or -errno. */
int socket_open(int family, int type);
/* Bound to @address, and listening if it is a stream. */
int socket_listen(union address address, int type);
/* Listens on 127.0.0.1 and on ::1. Without IPv6 the second descriptor is negative. Returns 0 or -errno. */
int socket_listen_locally(int port, int ret_fds[2]);
