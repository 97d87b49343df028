/* The listeners that lead from the host's localhost to the jail's, and the other way. main.c adds those that
 * the run starts with, and passes on the changes that `cowl publish`, `allow` and `deny` ask for. */
#pragma once

#include "lib/base/wire.h"
#include "lib/net/gate_protocol.h"

/* Takes over the listening socket @fd. @role is ROLE_PUBLISH or ROLE_HOST_PORT, and @port is the jail's. */
void ports_add_listener(enum socket_role role, int port, int fd);
/* Carries out a "port" request of gate_protocol.h, and takes over @fds. */
int ports_change(const json_t *request, struct wire_fds *fds);
