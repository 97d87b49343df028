/* The rules for ports that lead between the two localhosts: the keys "publish" and "host-port". For the
 * launcher, and for the verbs that change them. */
#pragma once

#include "lib/policy/policy.h"

/* For each of the two keys. Their sockets must all fit into the wire of offers. */
#define MOST_RELAYED_PORTS 32

struct port_pair {
	int port;
	/* 0 if none was named. */
	int host_port;
};

/* Reads PORT[:HOST_PORT]. -EINVAL, described. */
int port_pair_parse(const char *text, struct port_pair *ret);
/* The one way to write it. */
never_null char *port_pair_text(struct port_pair pair);
/* Of a word such as "localhost:5432" or "[::1]:5432", the port. 0 if it does not name this machine, and
 * -EINVAL, described, if it does but is not one port of it. */
int localhost_port(const char *word);

/* Adds the rules of @key for the jail's @port, earliest layer first. */
void relayed_port_rules(const json_t *policy, const char *key, int port, struct rules *out);
/* Whether the jail's @port can be added to @key. Describes why not. */
int relayed_port_check(const json_t *policy, const char *key, int port);
/* Removes the rules of @key for the jail's @port from the layers up to @last. */
void relayed_port_remove(json_t *policy, const char *key, int port, enum layer last);

/* `cowl publish`, or without @published its --remove: rewrites the session's policy.json. */
int policy_amend_published(int session_fd, struct port_pair pair, bool published);
