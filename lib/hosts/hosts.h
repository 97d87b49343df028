/* The rules for hosts, compiled from the "allow" and "deny" lists of a policy. */
#pragma once

#include "lib/base/json.h"
#include "lib/store/session.h"

/* In the session's folder, while it runs. */
#define SESSION_GATE "gate.sock"
#define HOST_NAME_SIZE 254

/* NAME[:PORT], *.NAME[:PORT], an IPv4 ADDRESS[:PORT] or, to deny, "*". */
struct host_pattern {
	/* Lower case, with no trailing dot. For a wildcard, what follows "*."; "" for "*". */
	char name[HOST_NAME_SIZE];
	bool wildcard;
	/* 0 if none was given. */
	int port;
};

/* Lowers @text and drops a trailing dot. False if it is no host name. */
bool host_normalize(const char *text, size_t length, char ret[HOST_NAME_SIZE]);
/* -EINVAL, described, if @text is no pattern. */
int host_pattern_parse(const char *text, struct host_pattern *ret);
/* Looks at the name only. @name is normalized. */
bool host_pattern_covers(const struct host_pattern *pattern, const char *name);

/* Whether @text, a pattern or an @preset, can stand in the allow or the deny list. Describes failure. */
int hosts_check_rule(const char *text, bool deny);

struct host_rule {
	struct host_pattern pattern;
	bool deny;
	/* The list's entry that it came from, such as "@packages". */
	char *entry;
};

struct hosts {
	struct host_rule *rules;
	size_t count;
};

#define auto_hosts auto_with(hosts_free)

/* Expands presets, which reads the user's package-manager configuration. Describes failure. */
int hosts_compile(const json_t *policy, struct hosts *ret);
void hosts_free(struct hosts *hosts);

struct host_verdict {
	bool allowed;
	/* The rule that decided, or NULL if none covers it. An exact name is preferred to a wildcard. */
	const struct host_rule *rule;
};

/* @name is normalized. With @port 0, whether any port is allowed. */
struct host_verdict hosts_decide(const struct hosts *hosts, const char *name, int port);
/* How many different names and wildcards are allowed. */
size_t hosts_count_allowed(const struct hosts *hosts);

/* Puts @policy's rules in force in a running session, and returns when they are: new ports are open, and
 * connections that are now denied are cut. Does nothing if the session is not running. */
int hosts_announce(const struct session *session, const json_t *policy);

/* Compiled rules, as they travel to the gate. */
json_t *hosts_to_json(const struct hosts *hosts);
int hosts_from_json(const json_t *list, struct hosts *ret);
