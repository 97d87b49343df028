/* The user's own proxy, from the variables that curl reads. */
#pragma once

#include "lib/policy/hosts.h"

struct proxy {
	/* "" if there is none. */
	char host[HOST_NAME_SIZE];
	int port;
	/* The value for Proxy-Authorization, or "". */
	char *login;
	/* The variable is set to something that the gate cannot use. Going round the proxy would be wrong. */
	bool unusable;
};

struct proxies {
	/* For port 80, and for all others. */
	struct proxy plain;
	struct proxy tunnel;
	struct strings exceptions;
};

void proxies_load(struct proxies *ret);
void proxies_free(struct proxies *proxies);
/* NULL for a direct connection. */
const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, int port);
