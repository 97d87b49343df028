/* Finds which process of the jail holds a socket, so that the journal and questions can name the command.
 * The jail helper runs the search. */
#pragma once

#include <sys/types.h>

#include "lib/net/sockets.h"

struct socket_ends {
	/* IPPROTO_TCP or IPPROTO_UDP; 0 if there is no socket to go by. */
	int protocol;
	/* The jail's socket, and what it talks to. */
	union address near;
	union address far;
};

/* For a thread in the jail's network namespace that sees the host's /proc. Returns 0 if it cannot tell. */
pid_t owner_find(const struct socket_ends *ends);
/* The process's command line, cut short if long; NULL if it has gone. */
char *owner_command(pid_t pid);
