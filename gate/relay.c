#include "gate/relay.h"

#include "gate/authority.h"

#define LARGE_PIECE (128 * 1024)
/* Once this much waits for slow receivers, pieces become small, which bounds the memory of many connections.
 */
#define BACKLOG_BUDGET (4 * 1024 * 1024)
#define SMALL_PIECE 4096
#define PIECES_A_TURN 64

static char piece[LARGE_PIECE];

static size_t read_piece(struct stream *stream)
{
	return stream_read(stream, piece, streams_backlog() < BACKLOG_BUDGET ? LARGE_PIECE : SMALL_PIECE);
}

static int refuse(struct relay *relay, char *rule)
{
	relay->inspector.current.refusal = rule;
	return -EACCES;
}

static int start_tls(struct relay *relay, const struct buf *hello)
{
	struct inspector *inspector = &relay->inspector;

	inspector->protocol = PROTOCOL_UNKNOWN;
	inspector->target.secrets = relay->secrets;
	relay->is_shaking_hands = true;
	return stream_start_tls(&relay->outer, authority_connect(inspector->target.host), NULL)
		       ?: stream_start_tls(&relay->inner, authority_serve(inspector->target.host), hello);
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
	if (r == -EPROTO && authority_refused_protocols(relay->inner.tls)) {
		relay->has_alerted = true;
		return refuse(relay, xstrdup("HTTP/2 only"));
	}
	relay->is_shaking_hands = r < 0;
	return r;
}

/* Both directions return 1 if they got on, 0 if they must wait, or -errno. */
static int move_outward(struct relay *relay)
{
	static struct buf checked;
	struct inspector *inspector = &relay->inspector;

	if (!stream_flush(&relay->outer) || relay->outer.shut || inspector_waits(inspector))
		return 0;

	bool resumes = inspector_can_resume(inspector);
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
		return -EACCES;
	if (inspector->protocol == PROTOCOL_TLS && relay->secrets &&
	    streq(inspector->claimed, inspector->target.host))
		return start_tls(relay, &checked) ?: 1;
	stream_write(&relay->outer, checked.data, checked.length);
	return 1;
}

static int move_inward(struct relay *relay)
{
	const struct inspector *inspector = &relay->inspector;

	/* The gate answers a request for tokens itself, even if the server hangs up on this idle connection.
	 */
	if (!stream_flush(&relay->inner) || relay->inner.shut ||
	    (inspector->current.hold == HOLD_FOR_TOKENS && !inspector->open_count &&
	     !http_in_body(&inspector->response_body)))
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
	int r = relay->inspector.current.refusal ? -EACCES : 1;

	for (int i = 0; i < PIECES_A_TURN && r > 0; i++)
		r = take_step(relay);
	if (r != 0)
		return r > 0 ? RELAY_BUSY : relay->inspector.current.refusal ? RELAY_REFUSED : RELAY_BROKEN;

	/* No answer can come any more to the request that the client's next bytes wait behind. */
	bool is_stuck = relay->outer.ended && inspector_waits(&relay->inspector);
	return relay->inner.shut && (relay->outer.shut || is_stuck) ? RELAY_DONE : RELAY_WAITING;
}

bool relay_answer(struct relay *relay, const char *status, const char *type, const char *body)
{
	const struct inspector *inspector = &relay->inspector;

	/* In the middle of an earlier answer, the words would pass for a part of it. */
	if (inspector->open_count || inspector->lost || http_in_body(&inspector->response_body) ||
	    !stream_flush(&relay->inner))
		return false;

	auto_free char *answer = xformat(
		"HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
		status, type, strlen(body), body);
	stream_write(&relay->inner, answer, strlen(answer));
	stream_shut(&relay->inner);
	return true;
}

static char *explain(const struct inspector *inspector)
{
	const struct request_target *target = &inspector->target;
	const struct http_request *request = &inspector->current;
	auto_strings struct strings entries = { 0 };
	struct buf text = { 0 };

	buf_printf(&text, "cowl refused this request: %s\n", request->refusal);
	for (const struct host_rule *rule = target->rules->rules;
	     rule && rule < target->rules->rules + target->rules->count; rule++)
		if (target->is_judged && rule->effect != EFFECT_DENY &&
		    host_pattern_covers(&rule->pattern, target->host) &&
		    (rule->effect != EFFECT_REDIRECTED || !entries.count))
			strings_add(&entries, rule->entry);
	strings_sort_unique(&entries);
	strings_foreach(entry, &entries)
		buf_printf(&text, "This host is allowed by the rule: %s\n", *entry);

	if (streq(request->refusal, RULE_NEW_LOGIN)) {
		buf_puts(&text, "To replace a login that works, run 'cowl requests' in another terminal and "
				"try again.\n");
		return buf_take(&text);
	}

	auto_free char *rule = request->method ? request_rule_text(request->method, target->host,
								   target->port, request->path)
					       : NULL;
	buf_printf(&text, "To ask the user for it: cowl request '%s' REASON\n", rule ?: target->host);
	return buf_take(&text);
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

	if (relay->has_alerted)
		return true;
	if (inspector->protocol == PROTOCOL_TLS || relay->is_shaking_hands)
		return write(relay->inner.fd, alert, sizeof(alert)) == sizeof(alert);

	auto_free char *text = explain(inspector);
	return relay_answer(relay, "403 Forbidden", "text/plain", text);
}

void relay_close(struct relay *relay, bool reset)
{
	stream_close(&relay->inner, reset);
	stream_close(&relay->outer, reset || relay->inspector.current.refusal);
	inspector_free(&relay->inspector);
}
