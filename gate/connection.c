#include "gate/connection.h"

#include <netinet/tcp.h>

#include "gate/consent.h"
#include "gate/dial.h"
#include "gate/held.h"
#include "gate/record.h"
#include "gate/redirects.h"
#include "gate/relay.h"
#include "gate/server.h"
#include "lib/base/hash.h"

#define MOST_CONNECTIONS 4096
/* For connecting, for a handshake, and for each further piece of a hello or a head. */
#define STEP_MS (30 * 1000)
/* Of silence, once one side has finished sending. */
#define HALF_CLOSED_MS (300 * 1000)
/* For a client's first line. In some protocols the server speaks first, and those wait this long. */
#define FIRST_LINE_MS 500
#define TOTALS_EVERY_MS 2000
#define DRAIN_MS 2000

enum phase {
	ASKING,
	DIALING,
	RECORDING,
	RELAYING,
	/* Refused or failed, and kept only until the journal has seen who it was. */
	ENDING,
};

struct connection {
	enum phase phase;
	char host[HOST_NAME_SIZE];
	struct dial_request target;
	struct socket_ends ends;
	/* The user let it through, so it needs no rule. */
	bool has_consent;
	/* It was to be closed while the journal held it. */
	bool is_cut;
	struct dial *dial;
	struct held_decision *decision;
	struct relay relay;
	struct event *inner_event, *outer_event, *deadline, *next_turn;
	int64_t seq;
	int64_t command;
	int64_t counted;
	struct connection *prev, *next;
};

static struct connection *connections;
static size_t connection_count;
static struct event *totals_timer;

static void update_totals(struct connection *connection)
{
	int64_t sent = connection->relay.outer.written, received = connection->relay.inner.written;

	if (connection->seq > 0 && sent + received != connection->counted)
		record_totals(connection->seq, sent, received);
	connection->counted = sent + received;
}

static void on_totals_due(int unused, short what, void *context)
{
	struct connection *connection;

	DL_FOREACH(connections, connection)
		update_totals(connection);
}

static void stop_events(struct connection *connection)
{
	if (connection->dial)
		dial_cancel(take(connection->dial));
	if (connection->decision)
		held_cancel(take(connection->decision));
	if (connection->phase == ASKING)
		consent_withdraw(connection);
	event_drop(&connection->inner_event);
	event_drop(&connection->outer_event);
	event_drop(&connection->deadline);
	event_drop(&connection->next_turn);
}

static void destroy(struct connection *connection, bool reset)
{
	stop_events(connection);
	update_totals(connection);
	relay_close(&connection->relay, reset);
	DL_DELETE(connections, connection);
	connection_count--;
	free(connection);
}

static void on_end_recorded(int64_t seq, void *context)
{
	struct connection *connection = context;

	update_totals(connection);
	connection->seq = 0;
	destroy(connection,
		!connection->relay.inspector.current.refusal || !relay_explain_refusal(&connection->relay));
}

static void end_with(struct connection *connection, struct network_entry entry)
{
	stop_events(connection);
	connection->phase = ENDING;
	entry.host = entry.host ?: connection->host;
	entry.port = connection->target.port;
	entry.ends = connection->ends;
	if (!record_entry(&entry, on_end_recorded, connection))
		on_end_recorded(0, connection);
}

static void end_with_failure(struct connection *connection, const char *failure)
{
	auto_free char *detail = xformat("failed: %s", failure);

	if (connection->target.destination == TO_JAILS_LOCALHOST)
		destroy(connection, true);
	else
		end_with(connection, (struct network_entry){ .detail = detail });
}

static void cut(struct connection *connection, const char *why)
{
	if (connection->phase == ASKING)
		end_with(connection, (struct network_entry){ .rule = RULE_NOT_ALLOWED });
	else if (connection->phase == DIALING)
		end_with_failure(connection, why);
	else if (connection->phase == RELAYING)
		destroy(connection, true);
	else
		connection->is_cut = true;
}

static void on_deadline(int unused, short what, void *context)
{
	cut(context, "timed out");
}

static void set_deadline(struct connection *connection)
{
	const struct relay *relay = &connection->relay;

	if (relay->is_shaking_hands || inspector_backlog(&relay->inspector))
		timer_set(connection->deadline, STEP_MS);
	else if (relay->inner.shut || relay->outer.shut)
		timer_set(connection->deadline, HALF_CLOSED_MS);
	else
		event_del(connection->deadline);
}

static void end_with_refusal(struct connection *connection)
{
	const struct inspector *inspector = &connection->relay.inspector;
	const struct http_request *request = &inspector->current;
	bool other_name = *inspector->claimed && !streq(inspector->claimed, connection->host);
	auto_free char *detail = other_name        ? xformat("through %s", connection->host)
				 : request->method ? request_detail(request)
						   : NULL;

	end_with(connection, (struct network_entry){ other_name ? inspector->claimed : NULL,
						     .rule = request->refusal, .detail = detail });
}

static void on_decided(int status, void *context)
{
	struct connection *connection = context;

	connection->decision = NULL;
	if (!status) {
		event_active(connection->next_turn, EV_TIMEOUT, 0);
		return;
	}
	record_request(connection->host, connection->target.port, connection->command,
		       &connection->relay.inspector.current, status);
	destroy(connection, !connection->relay.inner.shut);
}

static void on_answered(const struct http_request *request, const struct http_head *answer, void *context)
{
	struct connection *connection = context;
	const struct request_target *target = &connection->relay.inspector.target;

	if (target->is_judged || target->secrets)
		record_request(target->host, target->port, connection->command, request,
			       answer ? http_status(answer) : 0);
	if (answer && request->is_download)
		redirects_note(target->host, request, answer);
}

static void on_ready(int unused, short what, void *context)
{
	struct connection *connection = context;
	struct relay *relay = &connection->relay;
	enum relay_state state = relay_advance(relay);

	if (state == RELAY_REFUSED) {
		end_with_refusal(connection);
	} else if (state == RELAY_DONE || state == RELAY_BROKEN || (server.stopping && relay->outer.shut)) {
		destroy(connection, state == RELAY_BROKEN);
	} else {
		set_deadline(connection);
		if (relay->inspector.held.state == HELD_READY && !connection->decision)
			connection->decision = held_decide(relay, &connection->target, &connection->ends,
							   on_decided, connection);
		if (state == RELAY_BUSY)
			timer_set(connection->next_turn, 0);
		if (!evtimer_pending(totals_timer, NULL))
			timer_set(totals_timer, TOTALS_EVERY_MS);
	}
}

static struct event *watch_stream(struct connection *connection, const struct stream *stream)
{
	setsockopt(stream->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(stream->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	return server_watch(stream->fd, EV_READ | EV_WRITE | EV_ET, on_ready, connection);
}

static void on_recorded(int64_t seq, void *context)
{
	struct connection *connection = context;

	connection->seq = seq;
	if (seq < 0 || connection->is_cut) {
		destroy(connection, true);
		return;
	}
	if (!totals_timer)
		totals_timer = server_watch(-1, 0, on_totals_due, NULL);
	connection->phase = RELAYING;
	connection->next_turn = server_watch(-1, 0, on_ready, connection);
	connection->inner_event = watch_stream(connection, &connection->relay.inner);
	connection->outer_event = watch_stream(connection, &connection->relay.outer);
}

static void on_dialed(const struct dial_result *result, void *context)
{
	struct connection *connection = context;
	bool is_inbound = connection->target.destination == TO_JAILS_LOCALHOST;
	struct network_entry entry = { connection->host, connection->target.port,
				       .detail = is_inbound ? "inbound" : NULL, .ends = connection->ends,
				       &connection->command };

	connection->dial = NULL;
	if (result->refusal) {
		end_with(connection, (struct network_entry){ .rule = result->refusal });
	} else if (result->stream.fd < 0) {
		end_with_failure(connection, result->failure);
	} else {
		*(is_inbound ? &connection->relay.inner : &connection->relay.outer) = result->stream;
		connection->phase = RECORDING;
		record_entry(&entry, on_recorded, connection);
	}
}

static void start_dialing(struct connection *connection)
{
	connection->phase = DIALING;
	connection->deadline = server_watch(-1, 0, on_deadline, connection);
	timer_set(connection->deadline, STEP_MS);
	connection->dial = dial_start(&connection->target, on_dialed, connection);
}

/* NULL if there is no room, and it has been dealt with. */
static struct connection *create(int fd, enum destination destination, const char *host)
{
	struct connection *connection = xalloc(sizeof(*connection));
	struct socket_ends *ends = &connection->ends;
	bool is_inbound = destination == TO_JAILS_LOCALHOST;

	getsockname(fd, &ends->far.any, &(socklen_t){ sizeof(ends->far) });
	if (!is_inbound && getpeername(fd, &ends->near.any, &(socklen_t){ sizeof(ends->near) }) == 0)
		ends->protocol = IPPROTO_TCP;

	snprintf(connection->host, sizeof(connection->host), "%s", host);
	connection->phase = DIALING;
	connection->target = (struct dial_request){ destination, connection->host, address_port(&ends->far) };
	connection->relay = (struct relay){
		.inner.fd = is_inbound ? -1 : fd,
		.outer.fd = is_inbound ? fd : -1,
		.inspector = { { connection->host, connection->target.port, &server.rules,
				 .guards = &server.secrets },
			       on_answered,
			       connection,
			       .protocol = destination == TO_NAME ? PROTOCOL_UNKNOWN : PROTOCOL_OPAQUE },
	};
	DL_APPEND(connections, connection);
	if (++connection_count <= MOST_CONNECTIONS)
		return connection;
	end_with(connection, (struct network_entry){ .rule = "too many connections" });
	return NULL;
}

static void dial_by_proxy_rules(struct connection *connection, bool is_http)
{
	struct dial_request *target = &connection->target;

	target->is_http = is_http;
	target->proxy = proxies_choose(&server.proxies, target->host, target->port, is_http);
	if (target->proxy && proxy_takes_requests(target->proxy, is_http))
		connection->relay.inspector.target.proxy_login = target->proxy->authorization;
	start_dialing(connection);
}

static void on_first_line(int fd, short what, void *context)
{
	static char bytes[HTTP_LONGEST_HEAD];
	struct connection *connection = context;
	ssize_t length = recv(fd, bytes, sizeof(bytes), MSG_PEEK);

	event_drop(&connection->inner_event);
	dial_by_proxy_rules(connection, length > 0 && looks_like_http(bytes, length) == 1);
}

/* On an unusual port, only the client's first bytes tell which of the user's proxies is meant. */
static void choose_route(struct connection *connection)
{
	int port = connection->target.port;

	if (port == 80 || port == 443 || !proxies_choose(&server.proxies, connection->host, port, true)) {
		dial_by_proxy_rules(connection, port == 80);
		return;
	}
	connection->phase = DIALING;
	connection->inner_event =
		server_watch(connection->relay.inner.fd, EV_READ, on_first_line, connection);
	timer_set(connection->inner_event, FIRST_LINE_MS);
}

static void decide(struct connection *connection)
{
	struct dial_request *target = &connection->target;
	struct request_target *requests = &connection->relay.inspector.target;
	struct host_verdict verdict = hosts_decide(&server.rules, target->host, target->port);

	if (!verdict.allowed && (verdict.rule || !connection->has_consent)) {
		auto_free char *rule = refusal_rule(verdict);

		end_with(connection, (struct network_entry){ .rule = rule });
		return;
	}

	target->by_wildcard =
		verdict.rule && (verdict.rule->pattern.wildcard || verdict.rule->effect == EFFECT_REDIRECTED);
	requests->is_judged = hosts_judge_requests(&server.rules, target->host, target->port);
	if (requests->is_judged || target_has_login(requests) ||
	    secrets_cover(&server.secrets, target->host, target->port))
		connection->relay.secrets = &server.secrets;
	choose_route(connection);
}

static void on_answer(bool granted, void *context)
{
	struct connection *connection = context;

	connection->has_consent = granted;
	decide(connection);
}

void connection_to_name(int fd, const char *host)
{
	struct connection *connection = create(fd, TO_NAME, host);

	if (!connection)
		return;

	auto_free char *subject = xformat("%s:%d", host, connection->target.port);
	if (!hosts_decide(&server.rules, host, connection->target.port).rule &&
	    consent_seek(&(struct question){ QUESTION_HOST, subject }, &connection->ends, on_answer,
			 connection))
		connection->phase = ASKING;
	else
		decide(connection);
}

static bool is_still_allowed(const struct connection *connection)
{
	struct host_verdict verdict = hosts_decide(&server.rules, connection->host, connection->target.port);

	if (connection->target.destination == TO_JAILS_LOCALHOST)
		return true;
	if (connection->target.destination == TO_HOSTS_LOCALHOST)
		return !verdict.rule || verdict.allowed || verdict.rule->pattern.wildcard;
	return verdict.allowed || (!verdict.rule && (connection->has_consent || connection->phase == ASKING));
}

void connection_to_host_port(int fd)
{
	struct connection *connection = create(fd, TO_HOSTS_LOCALHOST, "localhost");

	if (connection && is_still_allowed(connection))
		start_dialing(connection);
	else if (connection)
		end_with(connection, (struct network_entry){ .rule = "deny localhost" });
}

void connection_to_published_port(int fd, int port)
{
	struct connection *connection = create(fd, TO_JAILS_LOCALHOST, "localhost");

	if (!connection)
		return;
	connection->target.port = port;
	start_dialing(connection);
}

void connections_cut_port(int port)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(connections, connection, next)
		if (connection->target.destination != TO_NAME && connection->target.port == port)
			cut(connection, "closed meanwhile");
}

/* A new rule for requests cannot be kept on a connection whose requests the gate does not see. */
static bool follow_request_rules(struct connection *connection)
{
	struct inspector *inspector = &connection->relay.inspector;

	if (connection->target.destination != TO_NAME || connection->phase == ASKING)
		return true;
	if (!inspector->target.is_judged &&
	    hosts_judge_requests(&server.rules, connection->host, connection->target.port)) {
		inspector->target.is_judged = true;
		return inspector->protocol == PROTOCOL_HTTP;
	}
	return !*inspector->claimed || target_may_claim(&inspector->target, inspector->claimed);
}

void connections_follow_rules(void)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(connections, connection, next) {
		if (!is_still_allowed(connection) || !follow_request_rules(connection))
			cut(connection, "denied meanwhile");
	}
}

static void on_drain_over(int unused, short what, void *context)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(connections, connection, next)
		cut(connection, "the jail ended");
}

void connections_finish(void)
{
	struct event *timer = server_watch(-1, 0, on_drain_over, NULL);
	struct connection *connection, *next;

	DL_FOREACH_SAFE(connections, connection, next) {
		if (connection->phase == RELAYING)
			on_ready(-1, EV_READ, connection);
		else if (connection->phase == ASKING)
			cut(connection, "the jail ended");
	}
	timer_set(timer, DRAIN_MS);
	while (connections)
		event_base_loop(server.loop, EVLOOP_ONCE);
	event_free(timer);
}
