/* `cowl mcp`: inside the jail its tools go over the channel; outside it carries them out itself. */
#include "launcher/inside/inside.h"
#include "launcher/inside/mcp.h"

static int ask_over_channel(const json_t *request, const void *context, struct response *response)
{
	return response_from_outside(request, MCP_MAX_ANSWER, response);
}

/* The session is looked up each time, since a client outlives many. */
static int ask_here(const json_t *message, const void *session_name, struct response *response)
{
	auto_request struct request request = { 0 };
	auto_project struct project project = { 0 };
	auto_session struct session *session = NULL;
	int r = request_check(message, &request);

	if (r == 0)
		r = project_find(&project);
	if (r == 0)
		r = session_open(&project, session_name, &session);
	return r < 0 ? r : response_make(&request, session, false, MCP_MAX_ANSWER, response);
}

static int run_mcp(const struct args *args)
{
	bool in_jail = inside_jail();
	const struct mcp_server server = { in_jail, in_jail ? ask_over_channel : ask_here,
					   args_value(args, "session") };

	return mcp_serve(&server, stdin, stdout);
}

const struct verb mcp_verb = {
	.name = "mcp",
	.summary = "Offer an agent the verbs of the jail over the Model Context Protocol",
	.run = run_mcp,
};
