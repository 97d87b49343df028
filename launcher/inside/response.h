/* Carries out an agent's checked request on the host, as a child process, and gathers what that prints.
 * server.c and `cowl mcp` call it. */
#pragma once

#include "launcher/inside/request.h"
#include "lib/base/buf.h"
#include "lib/base/wire.h"
#include "lib/session/session.h"

struct response {
	struct buf out;
	struct buf err;
	int status;
	/* There was more output than the limit. */
	bool cut;
};

#define auto_response auto_with(response_free)

void response_free(struct response *response);

/* Starts the process that answers, and gives the pipes of its output and its errors. It is ended after a
 * minute, or with its parent. Returns its pid. */
pid_t response_start(const struct request *request, const struct session *session, bool for_jail,
		     struct wire_fds *ret_pipes);
/* Waits for the process and returns its exit status. */
int response_wait(pid_t pid);
/* Both, with the reading in between, for a caller that can wait. @response starts as { 0 }. */
int response_make(const struct request *request, const struct session *session, bool for_jail, size_t limit,
		  struct response *response);

/* Inside the jail: sends @request over the channel and fills @response, which starts as { 0 }. */
int response_from_outside(const json_t *request, size_t limit, struct response *response);

/* The request without a program: asks the user for @target, a host or a path. Returns an exit status. */
int question_ask(const struct session *session, const char *target, const char *reason);
