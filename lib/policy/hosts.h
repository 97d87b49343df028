/* The rules for hosts and for requests to them, compiled from the "allow" and "deny" lists of a policy. The
 * gate decides by them; `explain` and `--learn` ask what it would say. */
#pragma once

#include "lib/base/json.h"
#include "lib/net/url_path.h"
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

/* Whether @text, a rule or an @preset, can stand in the allow or the deny list. Describes failure. */
int hosts_check_rule(const char *text, bool deny);

#define ANY_METHOD "*"
/* The journal's rules for refusals that --allow would lift. For a request, the detail is "METHOD PATH". */
#define RULE_NOT_ALLOWED "not allowed"
#define RULE_REQUEST_NOT_ALLOWED "request not allowed"
#define RULE_NO_CONSENT "write without consent"

enum rule_effect {
	EFFECT_ALLOW,
	EFFECT_DENY,
	/* The rest come only from presets. Allows, and also where the answer redirects to. */
	EFFECT_DOWNLOAD,
	/* Allows what a registry has redirected to. */
	EFFECT_REDIRECTED,
	/* Puts a question to the user, unless the request turns out only to read. */
	EFFECT_ASK,
};

struct host_rule {
	struct host_pattern pattern;
	enum rule_effect effect;
	/* ",GET,HEAD," or ANY_METHOD. NULL makes it a rule for whole connections, whatever they carry. */
	char *methods;
	/* Empty for any path. */
	struct url_path path;
	/* What was parsed, and the list's entry that it came from, such as "@packages". */
	char *text;
	char *entry;
};

#define auto_host_rule auto_with(host_rule_free)

bool method_is_known(const char *method);
/* Reads [METHODS ]HOST[:PORT][/GLOB] into @ret, which starts as { 0 }. Describes failure. */
int host_rule_parse(const char *text, struct host_rule *ret);
/* Whether @text is a rule with methods. Describes nothing. */
bool is_request_rule(const char *text);
/* The rule that allows just this request. It holds no quote, and no wildcard. NULL if there can be none. */
char *request_rule_text(const char *method, const char *host, int port, const char *path);
/* The same for the journal's entry of a refusal; NULL if no rule for a request would lift it. */
char *refused_request_rule(const char *host, int port, const char *rule, const char *detail);
void host_rule_free(struct host_rule *rule);

struct hosts {
	struct host_rule *rules;
	size_t count;
	/* As registry_logins.h gives them, or NULL. */
	json_t *logins;
};

#define auto_hosts auto_with(hosts_free)

/* Expands presets, which reads the user's package-manager configuration. Only rules that are @for_gate have
 * logins. Describes failure. */
int hosts_compile(const json_t *policy, bool for_gate, struct hosts *ret);
int hosts_add(struct hosts *hosts, const char *text, enum rule_effect effect, const char *entry);
void hosts_free(struct hosts *hosts);

struct host_verdict {
	bool allowed;
	/* The rule that decided, or NULL if none covers it. An exact name is preferred to a wildcard. */
	const struct host_rule *rule;
};

/* Whether a connection may be made. @name is normalized. With @port 0, whether any port is allowed. */
struct host_verdict hosts_decide(const struct hosts *hosts, const char *name, int port);
/* Whether some requests to @name are allowed and others not, so that the gate must read each. */
bool hosts_judge_requests(const struct hosts *hosts, const char *name, int port);
/* Whether that is so for any host, or there are logins to add: the gate then ends TLS for some. */
bool hosts_need_authority(const struct hosts *hosts);
/* With @method NULL, whether any bytes at all may be sent. A rule that asks does not allow. */
struct host_verdict hosts_decide_request(const struct hosts *hosts, const char *name, int port,
					 const char *method, const struct url_path *path);

/* Puts @policy's rules in force in a running session, and returns when they are: new ports are open, and
 * connections that are now denied are cut. Does nothing if the session is not running. */
int hosts_announce(const struct session *session, const json_t *policy);

/* Compiled rules travel to the gate in a memory file, since they may outgrow a packet. Returns that file. */
int hosts_pack(const struct hosts *hosts);
int hosts_unpack(int fd, struct hosts *ret);
