/* Connects to the server that the jail asked for, on behalf of connection.c: looks up its name, checks the
 * addresses, and goes through the user's proxy if there is one. */
#pragma once

#include "gate/proxy.h"
#include "gate/stream.h"

enum destination {
	TO_NAME,
	TO_HOSTS_LOCALHOST,
	TO_JAILS_LOCALHOST,
};

struct dial_request {
	enum destination destination;
	/* Must last until the end. */
	const char *host;
	int port;
	bool by_wildcard;
	/* It is for HTTP without TLS. */
	bool is_http;
	/* Or NULL. See proxy_takes_requests() for when the stream leads only that far. */
	const struct proxy *proxy;
};

struct dial_result {
	/* Now the caller's. Its descriptor is negative unless it worked; then one of the others says why not.
	 */
	struct stream stream;
	/* The journal's rule, if the gate would not connect. */
	const char *refusal;
	const char *failure;
};

struct dial;

/* Calls @done once, never before it returns, and then frees itself. */
struct dial *dial_start(const struct dial_request *request,
			void (*done)(const struct dial_result *result, void *context), void *context);
/* @done is not called. */
void dial_cancel(struct dial *dial);
