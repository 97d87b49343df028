/* Offers the requests of request.h as tools of the Model Context Protocol, for `cowl mcp`: JSON-RPC 2.0,
 * one message a line. */
#pragma once

#include "launcher/inside/response.h"

#define MCP_MAX_LINE (1024 * 1024)
/* More would crowd out the rest of a model's context. */
#define MCP_MAX_ANSWER (96 * 1024)

struct mcp_server {
	/* Outside the jail there is nothing to ask the user for. */
	bool in_jail;
	/* Carries out a request of request.h, which has not been checked. Describes failure. */
	int (*ask)(const json_t *request, const void *context, struct response *response);
	const void *context;
};

/* Answers each line of @in on @out, until @in ends. */
int mcp_serve(const struct mcp_server *server, FILE *in, FILE *out);
