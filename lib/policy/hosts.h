/* The rules for hosts, compiled from the "allow" and "deny" lists of a policy. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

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
/* Whether a normalized @name is a dotted IPv4 address; whether it stands for this machine. */
bool host_is_address(const char *name);
bool host_is_local(const char *name);
/* A number from 1 to 65535, or -EINVAL. */
int port_parse(const char *text, size_t length);
/* -EINVAL, described, if @text is no pattern. */
int host_pattern_parse(const char *text, struct host_pattern *ret);
/* Looks at the name only. @name is normalized. */
bool host_pattern_covers(const struct host_pattern *pattern, const char *name);

/* [SCHEME://][LOGIN@]HOST[:PORT][REST]. The pointers lead into the parsed text. */
struct url {
	char scheme[16];
	const char *login;
	size_t login_length;
	char host[HOST_NAME_SIZE];
	/* 0 if none was given. */
	int port;
	const char *rest;
};

int url_parse(const char *text, struct url *ret);
/* Undoes %XX. */
never_null char *url_decode(const char *text, size_t length);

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

/* Compiled rules travel to the gate in a memory file, since they may outgrow a packet. Returns that file. */
int hosts_pack(const struct hosts *hosts);
int hosts_unpack(int fd, struct hosts *ret);
