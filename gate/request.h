/* Judges the head of one HTTP request from the jail, and writes it anew for the server with the user's
 * credentials in it. inspect.c calls it for each head that it finds. */
#pragma once

#include "gate/parse/http.h"
#include "gate/secrets.h"

#define RULE_NEW_LOGIN "new login without consent"

/* What the jail connected to, and how. */
struct request_target {
	const char *host;
	int port;
	const struct hosts *rules;
	/* Set only while the gate itself ends TLS. */
	const struct secrets *secrets;
	/* Set if requests go to an HTTP proxy: its Proxy-Authorization, or "". */
	const char *proxy_login;
	/* Rules decide on each request; see hosts_judge_requests(). */
	bool is_judged;
	/* Says which hosts are a model's, with TLS or without. May be NULL. */
	const struct secrets *guards;
};

enum request_hold {
	HOLD_NOT,
	/* A rule wants the user asked, unless the body shows that it only reads. */
	HOLD_FOR_QUESTION,
	/* It asks for an agent's tokens, which the gate fetches itself. */
	HOLD_FOR_TOKENS,
};

struct http_request {
	char *method;
	/* Without the query, so that it can be journaled. */
	char *path;
	/* With the query and without escapes, to see whether a redirect only repeats it. */
	char *decoded_resource;
	/* The name that it gave, if that is another than the connection's. */
	char *other_host;
	struct http_body body;
	bool wants_upgrade;
	/* A redirect in its answer may be followed. */
	bool is_download;
	enum request_hold hold;
	/* The journal's rule, if it is refused. */
	char *refusal;
};

/* Fills @request, which starts as { 0 }. Appends the head to @out, and to @sent_values the credentials that
 * an answer must not repeat. -EACCES means a refusal. */
int request_pass(const struct request_target *target, const struct http_head *head,
		 struct http_request *request, struct strings *sent_values, struct buf *out);
void http_request_free(struct http_request *request);

/* Whether a client that connected to the target may ask that server for @name. */
bool target_may_claim(const struct request_target *target, const char *name);
/* Whether one of the user's registry logins is for the target, so that the gate must end TLS to add it. */
bool target_has_login(const struct request_target *target);
