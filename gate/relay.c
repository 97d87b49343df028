#include "gate/relay.h"

#include "gate/authority.h"

#define LARGE_PIECE (128 * 1024)
/* Once this much waits for slow receivers, pieces become small, which bounds the memory of many connections.
 */
#define BACKLOG_BUDGET (4 * 1024 * 1024)
#define SMALL_PIECE 4096
#define PIECES_A_TURN 16

static char piece[LARGE_PIECE];

static size_t read_piece(struct stream *stream)
{
	return stream_read(stream, piece, streams_backlog() < BACKLOG_BUDGET ? LARGE_PIECE : SMALL_PIECE);
}

static int refuse(struct relay *relay, char *rule)
{
	relay->refusal = rule;
	return -EACCES;
}

static int start_tls(struct relay *relay, const struct buf *hello)
{
	struct inspector *inspector = &relay->inspector;

	inspector->protocol = PROTOCOL_UNKNOWN;
	inspector->secrets = relay->secrets;
	inspector->proxy_login = NULL;
	relay->is_shaking_hands = true;
	return stream_start_tls(&relay->outer, authority_connect(inspector->host), NULL)
		       ?: stream_start_tls(&relay->inner, authority_serve(inspector->host), hello);
}

/* The server is verified before the jail's client is told that all is well. */
static int shake_hands(struct relay *relay)
{
	int r = stream_handshake(&relay->outer);
	long verdict = SSL_get_verify_result(relay->outer.tls);

	if (r == -EPROTO && verdict != X509_V_OK)
		return refuse(relay,
			      xformat("server's certificate: %s", X509_verify_cert_error_string(verdict)));
	if (r == 0)
		r = stream_handshake(&relay->inner);
	relay->is_shaking_hands = r < 0;
	return r;
}

/* Both directions return 1 if they got on, 0 if they must wait, or -errno. */
static int move_outward(struct relay *relay)
{
	static struct buf checked;
	struct inspector *inspector = &relay->inspector;

	if (!stream_flush(&relay->outer) || relay->outer.shut || inspector_awaits_server(inspector))
		return 0;

	bool resumes = inspector->protocol != PROTOCOL_UNKNOWN && inspector->held.length;
	size_t length = resumes ? 0 : read_piece(&relay->inner);
	if (!length && !resumes) {
		if (relay->inner.ended && !relay->inner.broken)
			stream_shut(&relay->outer);
		return relay->inner.broken ? -ECONNRESET : 0;
	}
	if (inspector_is_done(inspector)) {
		stream_write(&relay->outer, piece, length);
		return 1;
	}

	buf_resize(&checked, 0);
	if (inspect_request(inspector, piece, length, &checked) < 0)
		return refuse(relay, xstrdup(inspector->refusal));
	if (inspector->protocol == PROTOCOL_TLS && relay->secrets &&
	    streq(inspector->claimed, inspector->host))
		return start_tls(relay, &checked) ?: 1;
	stream_write(&relay->outer, checked.data, checked.length);
	return 1;
}

static int move_inward(struct relay *relay)
{
	if (!stream_flush(&relay->inner) || relay->inner.shut)
		return 0;

	size_t length = read_piece(&relay->outer);
	if (!length) {
		if (relay->outer.ended && !relay->outer.broken)
			stream_shut(&relay->inner);
		return relay->outer.broken ? -ECONNRESET : 0;
	}
	inspect_response(&relay->inspector, piece, length);
	stream_write(&relay->inner, piece, length);
	return 1;
}

static int take_step(struct relay *relay)
{
	if (relay->is_shaking_hands) {
		int r = shake_hands(relay);

		return r == -EAGAIN ? 0 : r ?: 1;
	}

	int outward = move_outward(relay);
	if (outward < 0 || relay->is_shaking_hands)
		return outward;
	return move_inward(relay) ?: outward;
}

enum relay_state relay_advance(struct relay *relay)
{
	int r = 1;

	for (int i = 0; i < PIECES_A_TURN && r > 0; i++)
		r = take_step(relay);
	if (r != 0)
		return r > 0 ? RELAY_BUSY : relay->refusal ? RELAY_REFUSED : RELAY_BROKEN;

	/* No answer can come any more to the request that the client's next bytes wait behind. */
	bool is_stuck = relay->outer.ended && inspector_awaits_server(&relay->inspector);
	return relay->inner.shut && (relay->outer.shut || is_stuck) ? RELAY_DONE : RELAY_WAITING;
}

bool relay_explain_refusal(struct relay *relay)
{
	enum {
		ALERT = 21,
		FATAL = 2
	};
	const struct inspector *inspector = &relay->inspector;
	const char alert[] = { ALERT,
			       3,
			       3,
			       0,
			       2,
			       FATAL,
			       relay->is_shaking_hands ? SSL_AD_BAD_CERTIFICATE : SSL_AD_ACCESS_DENIED };

	if (inspector->protocol == PROTOCOL_TLS || relay->is_shaking_hands)
		return write(relay->inner.fd, alert, sizeof(alert)) == sizeof(alert);
	/* In the middle of an earlier answer, the words would pass for a part of it. */
	if (inspector->unanswered || inspector->lost || http_in_body(&inspector->response_body) ||
	    !stream_flush(&relay->inner))
		return false;

	auto_free char *text = xformat("cowl refused this request: %s\n", relay->refusal);
	auto_free char *answer =
		xformat("HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
			"Connection: close\r\n\r\n%s",
			strlen(text), text);
	stream_write(&relay->inner, answer, strlen(answer));
	stream_shut(&relay->inner);
	return true;
}

void relay_close(struct relay *relay, bool reset)
{
	stream_close(&relay->inner, reset);
	stream_close(&relay->outer, reset || relay->refusal);
	inspector_free(&relay->inspector);
	free(take(relay->refusal));
}
