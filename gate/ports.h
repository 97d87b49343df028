/* The listeners that lead from the host's localhost to the jail's, and the other way. main.c adds those that
 * the run starts with, and passes on the changes that `cowl publish`, `allow` and `deny` ask for. */
#pragma once

#include "lib/base/wire.h"
#include "lib/net/gate_protocol.h"

/* Takes over the listening socket @fd. @role is ROLE_PUBLISH, ROLE_HOST_PORT or, for the port of a browser
 * login, ROLE_BROWSER. @port is the jail's. */
void ports_add_listener(enum socket_role role, int port, int fd);
/* Closes those for the jail's @port, or with PORT_OF_LOGIN the login's. */
#define PORT_OF_LOGIN (-1)
void ports_remove_listeners(int port);
/* Carries out a "port" request of gate_protocol.h, and takes over @fds. */
int ports_change(const json_t *request, struct wire_fds *fds);
