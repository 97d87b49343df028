/* Journals connections, requests and refusals for the rest of the gate. They go to the daemon, in the
 * order of the calls. */
#pragma once

#include "gate/owner.h"
#include "gate/request.h"
#include "lib/policy/hosts.h"

struct network_entry {
	const char *host;
	int port;
	/* Set for a refusal. */
	const char *rule;
	const char *detail;
	/* Who did it: a process, or else the holder of a socket. */
	pid_t pid;
	struct socket_ends ends;
	/* Set to the journal's number for that command before @done is called, unless NULL. */
	int64_t *ret_command;
};

/* Copies @entry. Later, never at once, calls @done, which may be NULL, with its number or -errno. Keep the
 * command waiting until then, so that the daemon can still see what it is. Refusals that come in a flood are
 * only counted: for those it returns false, and @done is not called. */
bool record_entry(const struct network_entry *entry, void (*done)(int64_t seq, void *context), void *context);
/* The same from any thread, blocking. Returns 0 for one that was only counted. */
int64_t record_now(const struct network_entry *entry);
/* One request of a connection whose entry had @command. @status is 0 if no answer came. */
void record_request(const char *host, int port, int64_t command, const struct http_request *request,
		    int status);
/* "METHOD PATH", cut to a length that the journal takes. */
never_null char *request_detail(const struct http_request *request);
void record_totals(int64_t seq, int64_t sent, int64_t received);
/* Waits until all is written. */
void record_finish(void);

/* The journal's rule for a verdict that does not allow. */
never_null char *refusal_rule(struct host_verdict verdict);
