/* Asks the user's proxy for a way to a server, once dial.c has reached the proxy: by CONNECT, over TLS or
 * not, or by SOCKS 5. */
#pragma once

#include "gate/proxy.h"
#include "gate/stream.h"

struct tunnel {
	/* The caller sets these, and zeroes the rest. */
	struct stream stream;
	const struct proxy *proxy;
	const char *host;
	int port;
	bool is_http;

	enum {
		TUNNEL_NEW,
		TUNNEL_SECURING,
		TUNNEL_CONNECTING,
		TUNNEL_SOCKS_GREETING,
		TUNNEL_SOCKS_LOGIN,
		TUNNEL_SOCKS_CONNECTING,
	} step;
	struct buf answer;
	/* Why it failed. */
	char *failure;
};

/* Call it whenever the socket is ready. Returns -EAGAIN, -EPROTO, or 0 once the stream leads on. */
int tunnel_advance(struct tunnel *tunnel);
void tunnel_free(struct tunnel *tunnel);
