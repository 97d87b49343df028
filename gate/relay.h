/* Copies a connection's bytes both ways for connection.c, past the inspector, and ends TLS where requests
 * must be read. Nothing is read from one side while the other has not taken the last piece. */
#pragma once

#include "gate/inspect.h"
#include "gate/stream.h"

struct relay {
	/* The socket to the jail, and the one to the outside. */
	struct stream inner;
	struct stream outer;
	struct inspector inspector;
	/* If set, TLS is ended here and these are filled in. */
	const struct secrets *secrets;
	bool is_shaking_hands;
	/* The client was refused by its TLS library's own alert. */
	bool has_alerted;
};

enum relay_state {
	/* Call again when either socket becomes readable or writable. */
	RELAY_WAITING,
	/* Call again soon: it has stopped only to give others a turn. */
	RELAY_BUSY,
	RELAY_DONE,
	RELAY_BROKEN,
	/* The inspector's current request has the rule. */
	RELAY_REFUSED,
};

enum relay_state relay_advance(struct relay *relay);
/* Sends the client a whole @answer in the server's place, as the connection's last. False if it cannot. */
bool relay_answer(struct relay *relay, const char *status, const char *type, const char *body);
/* Tells the jail's client why, if its protocol has a way to. Returns whether it has. */
bool relay_explain_refusal(struct relay *relay);
void relay_close(struct relay *relay, bool reset);
