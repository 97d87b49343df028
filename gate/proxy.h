/* Reads the user's own proxy from the variables that curl reads, and tells connection.c which hosts go
 * through it. */
#pragma once

#include "lib/policy/hosts.h"

struct proxy {
	enum {
		PROXY_NONE,
		PROXY_HTTP,
		PROXY_HTTPS,
		PROXY_SOCKS,
		/* The variable is set to something else. Going round the proxy would be wrong. */
		PROXY_UNUSABLE,
	} kind;
	char host[HOST_NAME_SIZE];
	int port;
	/* "USER:PASSWORD", and the same for Proxy-Authorization. Both may be "". */
	char *login;
	char *authorization;
};

struct proxies {
	/* For HTTP without TLS, and for all else. */
	struct proxy plain;
	struct proxy tunnel;
	struct strings exceptions;
};

void proxies_load(struct proxies *ret);
/* NULL for a direct connection. */
const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, int port, bool is_http);
/* Whether requests go to the proxy itself, and through no tunnel. */
bool proxy_takes_requests(const struct proxy *proxy, bool is_http);
