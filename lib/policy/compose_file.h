/* Finds the ports that a Docker Compose file publishes on the host, for `cowl init`. It reads the usual ways
 * to write them, and passes over the rest of YAML: a port that it misses is only not proposed. */
#pragma once

#include "lib/base/strings.h"

struct compose_port {
	/* As the file has it, so not escaped. */
	char *service;
	int host_port;
};

struct compose_ports {
	struct compose_port *items;
	size_t count;
};

/* Adds the TCP ports of the services that are not built from the project, which the jail would run itself. */
void compose_ports_read(const char *text, struct compose_ports *out);
void compose_ports_free(struct compose_ports *ports);
