#include "launcher/inside/mcp.h"

#include "lib/base/error.h"

#define MAX_BATCH 100

enum rpc_error {
	RPC_PARSE = -32700,
	RPC_INVALID = -32600,
	RPC_NO_METHOD = -32601,
	RPC_BAD_PARAMETERS = -32602,
};

/* Newest first. What is used here is the same in all of them. */
static const char *const protocol_versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };

static const char instructions[] =
	"cowl keeps every change to the project and the home in a session, which the user reviews and "
	"applies later. Take a checkpoint before a risky step: rollback then undoes all that followed, "
	"shell commands included. If a file is missing or a host cannot be reached, explain says why. "
	"Call news before you start and after a risky step: it brings the user's notes, and what went wrong.";

static json_t *rpc_failure(enum rpc_error code, const char *message)
{
	return json_pack("{s{si so}}", "error", "code", code, "message", json_text(message, strlen(message)));
}

static json_t *initialize(const struct mcp_server *server, const json_t *parameters)
{
	const char *wanted = json_get_string(parameters, "protocolVersion");
	const char *version = wanted && is_among(wanted, protocol_versions) ? wanted : protocol_versions[0];

	return json_pack("{s{ss s{s{}} s{ss ss} ss}}", "result", "protocolVersion", version, "capabilities",
			 "tools", "serverInfo", "name", PACKAGE_NAME, "version", PACKAGE_VERSION,
			 "instructions", instructions);
}

static json_t *ping(const struct mcp_server *server, const json_t *parameters)
{
	return json_pack("{s{}}", "result");
}

static json_t *describe_parameter(const struct parameter *parameter)
{
	if (parameter->kind == PARAMETER_PATHS)
		return json_pack("{ss s{ss} ss}", "type", "array", "items", "type", "string", "description",
				 parameter->help);
	return json_pack("{ss ss}", "type", parameter->kind == PARAMETER_SWITCH ? "boolean" : "string",
			 "description", parameter->help);
}

static json_t *describe_tool(const struct request_spec *spec)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (const struct parameter *next = spec->parameters; next->name; next++) {
		json_object_set_new(properties, next->name, describe_parameter(next));
		if (next->required)
			json_array_append_new(required, json_string(next->name));
	}
	return json_pack("{ss ss s{ss so so sb} s{sb sb sb}}", "name", spec->verb, "description",
			 spec->summary, "inputSchema", "type", "object", "properties", properties, "required",
			 required, "additionalProperties", false, "annotations", "readOnlyHint",
			 spec->read_only, "destructiveHint", streq(spec->verb, "rollback"), "openWorldHint",
			 false);
}

static bool is_offered(const struct mcp_server *server, const struct request_spec *spec)
{
	return spec && !spec->is_no_tool && (spec->program || server->in_jail);
}

static json_t *list_tools(const struct mcp_server *server, const json_t *parameters)
{
	json_t *tools = json_array();

	for (const struct request_spec *spec = request_specs; spec->verb; spec++)
		if (is_offered(server, spec))
			json_array_append_new(tools, describe_tool(spec));
	return json_pack("{s{so}}", "result", "tools", tools);
}

/* Whatever goes wrong from here on is the tool's result, so that the model sees it and can do better. */
static json_t *run_tool(const struct mcp_server *server, const struct request_spec *spec, json_t *arguments)
{
	auto_response struct response response = { 0 };
	auto_json json_t *request = request_make(spec, arguments);
	int r = server->ask(request, server->context, &response);
	struct buf *text = &response.out;

	if (response.cut)
		buf_printf(text, "\n[cut off after %d bytes; name some paths]\n", MCP_MAX_ANSWER);
	buf_puts(text, buf_text(&response.err));
	if (r < 0)
		buf_printf(text, "cowl: %s\n%s", error_message(r), error_hints());
	if (!text->length)
		buf_puts(text, "(nothing)");
	error_clear();
	return json_pack("{s{s[{ss so}] sb}}", "result", "content", "type", "text", "text",
			 json_text(text->data, text->length), "isError", r < 0 || response.status != 0);
}

static json_t *call_tool(const struct mcp_server *server, const json_t *parameters)
{
	const char *name = json_get_string(parameters, "name");
	const struct request_spec *spec = name ? request_find(name) : NULL;
	json_t *arguments = json_object_get(parameters, "arguments");
	auto_json json_t *none = json_object();

	if (!is_offered(server, spec))
		return rpc_failure(RPC_BAD_PARAMETERS, "cowl has no such tool");
	if (arguments && !json_is_null(arguments) && !json_is_object(arguments))
		return rpc_failure(RPC_BAD_PARAMETERS, "the arguments must be an object");
	return run_tool(server, spec, json_is_object(arguments) ? arguments : none);
}

static const struct method {
	const char *name;
	json_t *(*answer)(const struct mcp_server *server, const json_t *parameters);
} methods[] = {
	{ "initialize", initialize },
	{ "ping", ping },
	{ "tools/list", list_tools },
	{ "tools/call", call_tool },
};

static json_t *address(json_t *reply, json_t *id)
{
	json_object_set_new(reply, "jsonrpc", json_string("2.0"));
	json_object_set(reply, "id", json_is_string(id) || json_is_number(id) ? id : json_null());
	return reply;
}

/* NULL for a notification or a response, which get no reply. */
static json_t *answer_message(const struct mcp_server *server, const json_t *message)
{
	const char *name = json_get_string(message, "method");
	json_t *id = json_object_get(message, "id");

	if (name ? !id : json_object_get(message, "result") || json_object_get(message, "error"))
		return NULL;
	if (!name)
		return address(rpc_failure(RPC_INVALID, "a request needs a method"), id);
	for (size_t i = 0; i < countof(methods); i++)
		if (streq(name, methods[i].name))
			return address(methods[i].answer(server, json_object_get(message, "params")), id);
	return address(rpc_failure(RPC_NO_METHOD, "cowl has no such method"), id);
}

static json_t *answer_batch(const struct mcp_server *server, const json_t *batch)
{
	auto_json json_t *replies = json_array();

	if (!json_array_size(batch) || json_array_size(batch) > MAX_BATCH)
		return address(rpc_failure(RPC_INVALID, "the batch is empty or too long"), NULL);
	for (size_t i = 0; i < json_array_size(batch); i++) {
		json_t *reply = answer_message(server, json_array_get(batch, i));

		if (reply)
			json_array_append_new(replies, reply);
	}
	return json_array_size(replies) ? take(replies) : NULL;
}

static json_t *answer_line(const struct mcp_server *server, const struct buf *line)
{
	json_error_t error;

	if (line->length > MCP_MAX_LINE)
		return address(rpc_failure(RPC_INVALID, "the message is longer than 1 MB"), NULL);
	if (strspn(buf_text(line), " \t\r") == line->length)
		return NULL;

	auto_json json_t *message = json_loadb(line->data, line->length, JSON_DECODE_ANY, &error);
	if (!message)
		return address(rpc_failure(RPC_PARSE, error.text), NULL);
	return json_is_array(message) ? answer_batch(server, message) : answer_message(server, message);
}

/* Keeps only enough of a line to tell that it is too long. Returns false at the end. */
static bool read_line(FILE *in, struct buf *line)
{
	int byte;

	buf_resize(line, 0);
	while ((byte = getc(in)) != EOF && byte != '\n')
		if (line->length <= MCP_MAX_LINE)
			buf_putc(line, (char)byte);
	return byte != EOF || line->length;
}

int mcp_serve(const struct mcp_server *server, FILE *in, FILE *out)
{
	auto_buf struct buf line = { 0 };

	while (!feof(in) && !ferror(in) && read_line(in, &line)) {
		auto_json json_t *reply = answer_line(server, &line);

		if (reply)
			json_print_line(out, reply);
		if (fflush(out) == EOF)
			return fail_errno(last_error(), "cannot write to the client");
	}
	return ferror(in) ? fail(-EIO, "cannot read from the client") : 0;
}
