/* The jail helper is a child of the gate that stands in the jail's namespaces. It makes sockets there and
 * looks at the jail's processes, which the gate has no right to do, and it never reads a byte that the jail
 * sent.
 *
 * Listeners for allowed names go into a second network namespace, joined to the jail's by a veth pair. In the
 * jail's own, each would keep the jail's servers from binding the same port on all addresses. Where no such
 * pair can be made, they go there all the same.
 */
#pragma once

#include "gate/owner.h"

/* @jail_socket is any socket of the jail's network. The caller has no threads yet. Describes failure. */
int jail_helper_start(int jail_socket);
/* Waits for it to end. Harmless if there is none. */
void jail_helper_stop(void);

/* Any thread may call these. The first three return a descriptor or -errno. */
int jail_helper_listen(uint32_t address, int port);
/* A listener on the jail's own localhost. */
int jail_helper_listen_locally(int family, int port);
/* A TCP socket in the jail's network. */
int jail_helper_socket(int family);
/* 0 if it is not known. */
pid_t jail_helper_find_owner(const struct socket_ends *ends);
