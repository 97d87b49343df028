/* Follows one connection's bytes for relay.c: finds the TLS hello, or each HTTP request and its answer, and
 * lets nothing through before it is checked. It knows nothing of sockets. */
#pragma once

#include "gate/request.h"

enum protocol {
	PROTOCOL_UNKNOWN,
	/* The hello has been checked, and the rest cannot be read. */
	PROTOCOL_TLS,
	PROTOCOL_HTTP,
	/* Anything else, such as ssh, or a WebSocket once the server has agreed to it. */
	PROTOCOL_OPAQUE,
};

/* A request that stays in the gate until someone has looked at its body. */
struct held_request {
	enum {
		HELD_NONE,
		HELD_GATHERING,
		/* It is whole, or as much of it as is ever held. The inspector waits. */
		HELD_READY,
		/* Set by the caller, to let it go on. */
		HELD_RELEASED,
	} state;
	/* As the server would get it. */
	struct buf bytes;
	/* Without the framing of chunks. */
	struct buf body;
};

struct inspector {
	/* The caller sets these, and zeroes the rest. */
	struct request_target target;
	/* Called once for each request that went on, with its answer's head or NULL. May be NULL itself. */
	void (*answered)(const struct http_request *request, const struct http_head *answer, void *context);
	void *context;

	enum protocol protocol;
	/* The latest name that the client gave. */
	char claimed[HOST_NAME_SIZE];
	/* The one that is being held, or was refused. Its refusal is set after any failure. */
	struct http_request current;
	struct held_request held;

	/* From the client, and not looked at yet. */
	struct buf unread;
	/* How much of an unfinished first line the server has had. */
	size_t sent_ahead;
	struct buf request_head;
	struct http_body request_body;
	struct buf response_head;
	struct http_body response_body;
	struct strings sent_values;
	struct buf mask_tail;
	/* Requests without an answer so far, oldest first. The newest may ask for an upgrade. */
	struct http_request *open;
	size_t open_count;
	/* The answers could not be followed, so no upgrade can be believed. */
	bool lost;
};

/* Whether a client's first @bytes start an HTTP/1 request: 1, 0, or -EAGAIN if it is too early to say. */
int looks_like_http(const char *bytes, size_t length);

void inspector_free(struct inspector *inspector);

/* Takes @bytes from the client, and appends to @out what may go to the server. -EACCES means a refusal. */
int inspect_request(struct inspector *inspector, const char *bytes, size_t length, struct buf *out);
/* Looks at @bytes from the server, all of which go to the client. It may overwrite some. */
void inspect_response(struct inspector *inspector, char *bytes, size_t length);

/* Whether the client's bytes need no more looking at. */
bool inspector_is_done(const struct inspector *inspector);
/* While so, read nothing from the client. */
bool inspector_waits(const struct inspector *inspector);
/* Whether inspect_request() has something to do even with no bytes, as it may after a wait. */
bool inspector_can_resume(const struct inspector *inspector);
/* How many bytes of an unfinished hello or head it holds. */
size_t inspector_backlog(const struct inspector *inspector);
