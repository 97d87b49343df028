#include "gate/names.h"

#include <arpa/inet.h>
#include <netinet/ip.h>

#include "gate/classify.h"
#include "gate/connection.h"
#include "gate/jail_helper.h"
#include "gate/parse/dns.h"
#include "gate/record.h"
#include "gate/server.h"
#include "lib/ask/ask.h"
#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/net/gate_protocol.h"

#define MOST_NAMES 4096
#define MOST_PORTS_ASKED_ABOUT 32
#define PACKETS_AT_ONCE 256
#define SAME_LOOKUP_NS NS_PER_SECOND

struct name {
	char text[HOST_NAME_SIZE];
	uint32_t address;
	int *open_ports;
	size_t open_count;
	UT_hash_handle by_text;
	UT_hash_handle by_address;
};

struct pending_reply {
	union address client;
	uint8_t packet[DNS_LONGEST_REPLY];
	size_t length;
};

/* Where an unknown name waits for its first connection, so that the question can name the port. */
static const int usual_ports[] = { 22, 80, 443, 8000, 8080, 8443 };

static struct name *names_by_text, *names_by_address;
static struct event *dns_event, *refusals_event;

static struct name *find_or_add_name(const char *text)
{
	size_t count = HASH_CNT(by_text, names_by_text);
	struct in_addr literal;
	struct name *name;

	HASH_FIND(by_text, names_by_text, text, strlen(text), name);
	if (name || count >= MOST_NAMES)
		return name;

	name = xalloc(sizeof(*name));
	snprintf(name->text, sizeof(name->text), "%s", text);
	name->address =
		inet_pton(AF_INET, text, &literal) == 1 ? ntohl(literal.s_addr) : FIRST_NAME_ADDRESS + count;
	HASH_ADD(by_text, names_by_text, text, strlen(name->text), name);
	HASH_ADD(by_address, names_by_address, address, sizeof(name->address), name);
	return name;
}

static void on_accepted(int fd, void *context)
{
	connection_to_name(fd, ((struct name *)context)->text);
}

/* A port stays open for good. Whether a connection to it may go on is decided when one comes. */
static void open_port(struct name *name, int port)
{
	for (size_t i = 0; i < name->open_count; i++) {
		if (name->open_ports[i] == port)
			return;
	}

	int fd = jail_helper_listen(name->address, port);
	if (fd < 0)
		return;
	*array_push(name->open_ports, name->open_count) = port;
	listener_add(fd, on_accepted, name);
}

static void open_if_allowed(struct name *name, int port)
{
	if (hosts_decide(&server.rules, name->text, port).allowed)
		open_port(name, port);
}

static void open_allowed_ports(struct name *name)
{
	open_if_allowed(name, 80);
	open_if_allowed(name, 443);
	for (size_t i = 0; i < server.rules.count; i++) {
		const struct host_pattern *pattern = &server.rules.rules[i].pattern;

		if (pattern->port && host_pattern_covers(pattern, name->text))
			open_if_allowed(name, pattern->port);
	}
}

void names_follow_rules(void)
{
	struct name *name, *next;

	for (size_t i = 0; i < server.rules.count; i++) {
		const char *text = server.rules.rules[i].pattern.name;

		if (server.rules.rules[i].effect != EFFECT_DENY && host_is_address(text) &&
		    !host_is_local(text))
			find_or_add_name(text);
	}
	HASH_ITER(by_text, names_by_text, name, next)
		open_allowed_ports(name);
}

static void send_reply(int64_t unused, void *context)
{
	auto_free struct pending_reply *reply = context;

	sendto(event_get_fd(dns_event), reply->packet, reply->length, 0, &reply->client.any,
	       sizeof(reply->client.v4));
}

/* A resolver asks for both kinds of address, which is one refusal to the user. */
static bool repeats_last_refusal(const struct dns_query *query)
{
	static struct dns_query last;
	static int64_t last_time;
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	bool repeats =
		now - last_time < SAME_LOOKUP_NS && streq(last.name, query->name) && last.type != query->type;

	last = *query;
	last_time = repeats ? 0 : now;
	return repeats;
}

/* Returns whether the journal will send @reply. */
static bool record_lookup(const struct dns_query *query, const char *rule, struct pending_reply *reply)
{
	struct network_entry entry = { query->name, .rule = rule,
				       .ends = { IPPROTO_UDP, reply->client,
						 address_v4(INADDR_LOOPBACK, DNS_PORT) } };

	/* Programs look up the names of their own and their peers' addresses unasked. */
	if ((query->type == DNS_TYPE_PTR && has_suffix(query->name, ".arpa")) || repeats_last_refusal(query))
		return false;
	return record_entry(&entry, send_reply, reply);
}

/* 0 if there is no room for another name. */
static uint32_t give_address(const char *text, bool to_be_asked_about)
{
	struct name *name = find_or_add_name(text);

	if (!name)
		return 0;
	open_allowed_ports(name);
	for (size_t i = 0; to_be_asked_about && i < countof(usual_ports); i++)
		open_port(name, usual_ports[i]);
	return name->address;
}

static void answer_query(const struct dns_query *query, const union address *client)
{
	struct pending_reply *reply = xalloc(sizeof(*reply));
	struct host_verdict verdict = hosts_decide(&server.rules, query->name, 0);
	bool is_name = query->is_host_name && !host_is_address(query->name) && query->type != DNS_TYPE_PTR;
	bool can_ask = is_name && !verdict.rule && !server.stopping && ask_has_listener(server.session);
	auto_free char *rule = NULL;
	uint32_t address = 0;

	if (is_name && host_is_local(query->name))
		address = INADDR_LOOPBACK;
	else if (!is_name || !(verdict.allowed || can_ask))
		rule = query->is_host_name && !verdict.allowed ? refusal_rule(verdict)
							       : xstrdup("not a host name");
	else if (!(address = give_address(query->name, can_ask)))
		rule = xstrdup("too many names");

	reply->client = *client;
	reply->length = dns_reply(query, rule ? DNS_NO_SUCH_NAME : DNS_FOUND, address, reply->packet);
	if (!rule || !record_lookup(query, rule, reply))
		send_reply(0, reply);
}

static void on_query(int fd, short what, void *unused)
{
	for (int i = 0; i < PACKETS_AT_ONCE; i++) {
		uint8_t packet[DNS_LONGEST_QUESTION];
		union address client = { 0 };
		struct dns_query query;
		ssize_t length =
			recvfrom(fd, packet, sizeof(packet), 0, &client.any, &(socklen_t){ sizeof(client) });

		if (length < 0)
			return;
		if (dns_parse(packet, length, &query) >= 0)
			answer_query(&query, &client);
	}
}

static void record_closed_port(uint32_t address, int port)
{
	union address target = address_v4(address, port);
	char literal[INET_ADDRSTRLEN];
	struct name *name;

	HASH_FIND(by_address, names_by_address, &address, sizeof(address), name);

	const char *host =
		name ? name->text : inet_ntop(AF_INET, &target.v4.sin_addr, literal, sizeof(literal));
	struct host_verdict verdict = hosts_decide(&server.rules, host, port);
	auto_free char *rule =
		verdict.allowed ? xstrdup("the gate could not open the port") : refusal_rule(verdict);
	record_entry(&(struct network_entry){ host, port, address_refusal(&target, false) ?: rule }, NULL,
		     NULL);

	/* It is too late to ask about this try, but not about the next. */
	if (name && !verdict.rule && name->open_count < MOST_PORTS_ASKED_ABOUT &&
	    ask_has_listener(server.session))
		open_port(name, port);
}

static void on_refusal(int fd, short what, void *unused)
{
	for (int i = 0; i < PACKETS_AT_ONCE; i++) {
		union {
			struct iphdr header;
			uint16_t words[64];
		} packet = { .words = { 0 } };

		if (recv(fd, &packet, sizeof(packet), 0) < 0)
			return;
		/* TCP's first field is the port that the reset comes from. */
		record_closed_port(ntohl(packet.header.saddr), ntohs(packet.words[packet.header.ihl * 2]));
	}
}

void names_serve_dns(int fd)
{
	dns_event = server_watch(fd, EV_READ, on_query, NULL);
}

void names_watch_refusals(int fd)
{
	refusals_event = server_watch(fd, EV_READ, on_refusal, NULL);
}

void names_finish(void)
{
	if (!dns_event || !refusals_event)
		return;
	on_query(event_get_fd(dns_event), EV_READ, NULL);
	on_refusal(event_get_fd(refusals_event), EV_READ, NULL);
	event_del(dns_event);
	event_del(refusals_event);
}
