/* Follows one connection's bytes, so that an allowed address cannot be used to reach another name on the same
 * server. It knows nothing of sockets. A hello or a head is complete only after it is checked. */
#pragma once

#include "gate/parse/http.h"
#include "gate/secrets.h"

enum protocol {
	PROTOCOL_UNKNOWN,
	/* The hello has been checked, and the rest cannot be read. */
	PROTOCOL_TLS,
	PROTOCOL_HTTP,
	/* Anything else, such as ssh, or a WebSocket once the server has agreed to it. */
	PROTOCOL_OPAQUE,
};

struct inspector {
	/* What the jail connected to. The caller sets these, and zeroes the rest. */
	const char *host;
	int port;
	const struct hosts *rules;
	/* Set only while the gate itself ends TLS. */
	const struct secrets *secrets;
	/* Set if requests go to an HTTP proxy: its Proxy-Authorization, or "". */
	const char *proxy_login;

	enum protocol protocol;
	/* The latest name that the client gave. */
	char claimed[HOST_NAME_SIZE];
	/* After a failure, the journal's rule. */
	const char *refusal;

	/* From the client, and not looked at yet. */
	struct buf held;
	/* How much of an unfinished first line the server has had. */
	size_t sent_ahead;
	struct buf request_head;
	struct http_body request_body;
	struct buf response_head;
	struct http_body response_body;
	struct buf mask_tail;
	/* Requests without an answer so far, oldest in bit 0, set for HEAD. The newest may ask for an
	 * upgrade. */
	uint64_t bodiless;
	unsigned unanswered;
	bool upgrading;
	/* The answers could not be followed, so no upgrade can be believed. */
	bool lost;
};

void inspector_free(struct inspector *inspector);

/* Takes @bytes from the client, and appends to @out what may go to the server. -EACCES means a refusal. */
int inspect_request(struct inspector *inspector, const char *bytes, size_t length, struct buf *out);
/* Looks at @bytes from the server, all of which go to the client. It may overwrite some. */
void inspect_response(struct inspector *inspector, char *bytes, size_t length);

/* Whether the client's bytes need no more looking at. */
bool inspector_is_done(const struct inspector *inspector);
/* While so, read nothing from the client. Afterwards call inspect_request(), even with no bytes. */
bool inspector_awaits_server(const struct inspector *inspector);
/* How many bytes of an unfinished hello or head it holds. */
size_t inspector_backlog(const struct inspector *inspector);
