/* Makes the jail's /etc/passwd and /etc/group hold the user's own lines, for system_files.c. The jail can
 * ask no directory service, so a user who comes from one would have no name there. */
#pragma once

#include "lib/base/buf.h"

struct accounts {
	/* The user's home as the system lists it, or NULL. */
	char *home;
	/* The host's file with the user's line added; empty if it needs none. */
	struct buf passwd;
	struct buf group;
};

/* Call it on the host, since a directory service may need the network, and checks who owns its socket. */
void accounts_read(struct accounts *out);
void accounts_free(struct accounts *accounts);
