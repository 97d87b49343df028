/* Sets up the jail's network interfaces and routes, for the launcher and the gate. A routing socket acts
 * on the network namespace that it was made in. All return 0 or -errno. IPv4 addresses are in host byte
 * order. */
#pragma once

#include <stdint.h>

#define LOOPBACK_INDEX 1

/* Returns the socket. */
int routes_open(void);
int link_bring_up(int fd, int index);
/* A veth pair, whose second end is put into the network namespace @peer_namespace_fd. */
int link_add_pair(int fd, int index, int peer_index, int peer_namespace_fd);
/* Waits until the link carries packets, which the kernel arranges a moment after both ends are up. */
int link_wait(int fd, int index);
int link_add_address(int fd, int index, uint32_t address, int prefix_length);

/* Both replace the default route. The first makes every address one of this namespace's own. */
int route_all_to_self(int fd, uint32_t source);
int route_all_through(int fd, int index, uint32_t gateway);
