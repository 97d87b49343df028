#include "launcher/inside/acp_messages.h"

#include "launcher/inside/half_characters.h"

#define METHOD_NOT_FOUND (-32601)
#define SHOWN_BYTES 200

static const struct {
	const char *method;
	bool asks_user;
} passed_calls[] = {
	{ "session/update" },           { "session/request_permission", true },
	{ "elicitation/create", true }, { "elicitation/complete" },
	{ "auth/status_update" },       { "_auth/status_update" },
	{ "$/cancel_request" },
};

/* A JSON string may hold a NUL, and an editor would see what follows it. */
static bool is_text(const json_t *value, const char *text)
{
	return json_string_length(value) == strlen(text) && streq(json_string_value(value) ?: "", text);
}

/* Gives an array, since a line may hold a batch of messages; NULL if it holds none. */
static json_t *parse_line(char *line, size_t length)
{
	replace_half_characters(line, length);

	json_t *value = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
	return json_is_object(value) ? json_pack("[o]", value) : value;
}

static void add_line(const json_t *message, struct buf *out)
{
	auto_free char *text = json_dumps(message, JSON_COMPACT);

	if (!text)
		out_of_memory();
	buf_puts(out, text);
	buf_putc(out, '\n');
}

static void set_once(char **variable, char *text)
{
	free(*variable);
	*variable = text;
}

/* The "terminal" logins have the editor run a command of the agent's choice. */
static void withdraw_services(json_t *params)
{
	json_t *offered =
		json_object_get(params, "clientCapabilities") ?: json_object_get(params, "capabilities");

	json_object_del(json_object_get(offered, "auth"), "terminal");
	json_object_del(json_object_get(offered, "_meta"), "terminal-auth");
	if (json_object_get(offered, "fs"))
		json_object_set_new(offered, "fs",
				    json_pack("{sb sb}", "readTextFile", false, "writeTextFile", false));
	if (json_object_get(offered, "terminal"))
		json_object_set_new(offered, "terminal", json_false());
}

/* A slash command would take the news for its argument. */
static void add_news(const struct acp_exchange *exchange, const char *typed, json_t *blocks)
{
	auto_free char *news = exchange->fetch_news && *typed != '/' && json_is_array(blocks)
				       ? exchange->fetch_news(exchange->session)
				       : NULL;

	if (news)
		json_array_append_new(
			blocks, json_pack("{ss so}", "type", "text", "text", json_text(news, strlen(news))));
}

static void begin_prompt(struct acp_exchange *exchange, const json_t *request, struct acp_effects *out)
{
	const json_t *params = json_object_get(request, "params");
	struct buf text = { 0 };

	array_foreach(block, json_object_get(params, "prompt")) {
		const char *address = json_get_string(json_object_get(block, "resource") ?: block, "uri");
		const char *words = json_get_string(block, "text") ?: json_get_string(block, "name") ?: address;
		const bool lacks_space = text.length && words && !strchr(" \n", text.data[text.length - 1]) &&
					 !strchr(" \n", *words);

		buf_printf(&text, "%s%s", lacks_space ? " " : "", words ?: "");
		if (address)
			strings_add(&out->attached, address);
	}
	set_once(&out->prompt, buf_take(&text));
	add_news(exchange, out->prompt, json_object_get(params, "prompt"));
	exchange->prompts = exchange->prompts ?: json_object();
	json_object_set(exchange->prompts, json_get_string(params, "sessionId") ?: "",
			json_object_get(request, "id"));
}

void acp_from_editor(struct acp_exchange *exchange, char *line, size_t length, struct acp_effects *out)
{
	auto_json json_t *messages = parse_line(line, length);

	/* The agent answers it with the error that the editor expects. */
	if (!json_array_size(messages)) {
		buf_add(&exchange->to_agent, line, length);
		buf_putc(&exchange->to_agent, '\n');
	}
	array_foreach(message, messages) {
		const json_t *method = json_object_get(message, "method");
		json_t *params = json_object_get(message, "params");

		if (is_text(method, "initialize"))
			withdraw_services(params);
		if (is_text(method, "session/prompt"))
			begin_prompt(exchange, message, out);
		if (is_text(method, "session/new"))
			set_once(&out->folder, xstrdup_or_null(json_get_string(params, "cwd")));
		out->answered |= !method && json_object_size(exchange->prompts);
		if (json_is_object(message))
			add_line(message, &exchange->to_agent);
	}
}

static void end_prompt(struct acp_exchange *exchange, const char *session, struct acp_effects *out)
{
	json_object_del(exchange->prompts, session);
	out->finished = !json_object_size(exchange->prompts);
}

/* In any answer, since an editor may take ids for equal that are not so here. */
static void drop_terminal_logins(json_t *result)
{
	json_t *logins = json_object_get(result, "authMethods");

	for (size_t i = json_array_size(logins); i-- > 0;) {
		json_t *login = json_array_get(logins, i);
		const json_t *type = json_object_get(login, "type");

		json_object_del(login, "_meta");
		if (!json_is_object(login) || (type && !is_text(type, "agent") && !is_text(type, "env_var")))
			json_array_remove(logins, i);
	}
}

static void follow_answer(struct acp_exchange *exchange, json_t *answer, struct acp_effects *out)
{
	json_t *result = json_object_get(answer, "result");
	const char *session;
	const json_t *id;

	drop_terminal_logins(result);
	drop_terminal_logins(json_object_get(json_object_get(answer, "error"), "data"));
	if (json_object_get(result, "protocolVersion"))
		exchange->ends_by_update = json_get_integer(result, "protocolVersion") > 1;
	json_object_foreach(exchange->prompts, session, id) {
		if (json_object_get(answer, "method") || !json_equal(id, json_object_get(answer, "id")))
			continue;
		if (!result || !exchange->ends_by_update)
			end_prompt(exchange, session, out);
		return;
	}
}

static void follow_update(struct acp_exchange *exchange, const json_t *params, struct acp_effects *out)
{
	const json_t *update = json_object_get(params, "update");
	const char *session = json_get_string(params, "sessionId") ?: "";

	if (exchange->ends_by_update && json_object_get(exchange->prompts, session) &&
	    is_text(json_object_get(update, "sessionUpdate"), "state_update") &&
	    is_text(json_object_get(update, "state"), "idle"))
		end_prompt(exchange, session, out);
}

static void refuse(struct acp_exchange *exchange, const json_t *call, struct acp_effects *out)
{
	json_t *id = json_object_get(call, "id");
	auto_json json_t *answer = id ? json_pack("{ss sO s{si ss}}", "jsonrpc", "2.0", "id", id, "error",
						  "code", METHOD_NOT_FOUND, "message",
						  "Method not found: the agent runs in a cowl jail, and must "
						  "use its own files and commands")
				      : NULL;

	if (answer)
		add_line(answer, &exchange->to_agent);
	set_once(&out->complaint, xformat("the agent's call of '%.*s' was kept from the editor", SHOWN_BYTES,
					  json_get_string(call, "method") ?: ""));
}

static bool may_call(struct acp_exchange *exchange, const json_t *call, struct acp_effects *out)
{
	for (size_t i = 0; i < countof(passed_calls); i++) {
		if (!is_text(json_object_get(call, "method"), passed_calls[i].method))
			continue;
		out->asked |= passed_calls[i].asks_user;
		follow_update(exchange, json_object_get(call, "params"), out);
		return true;
	}
	refuse(exchange, call, out);
	return false;
}

/* The editor gets a message that is written anew from the known keys, so that it cannot read another method
 * in it than was judged, as by a repeated key or one in capitals. */
static void take_from_agent(struct acp_exchange *exchange, json_t *message, struct acp_effects *out)
{
	static const char *const keys[] = { "id", "method", "params", "result", "error" };
	auto_json json_t *clean = json_pack("{ss}", "jsonrpc", "2.0");

	for (size_t i = 0; i < countof(keys); i++)
		json_object_set(clean, keys[i], json_object_get(message, keys[i]));
	if (json_object_get(clean, "method") ? !may_call(exchange, clean, out)
					     : !json_object_get(clean, "id"))
		return;
	follow_answer(exchange, clean, out);
	add_line(clean, &exchange->to_editor);
}

void acp_from_agent(struct acp_exchange *exchange, char *line, size_t length, struct acp_effects *out)
{
	auto_json json_t *messages = parse_line(line, length);

	if (!messages && length && *line != '\r')
		out->complaint = xformat("the agent printed what is no message: %.*s",
					 length < SHOWN_BYTES ? (int)length : SHOWN_BYTES, line);
	array_foreach(message, messages)
		take_from_agent(exchange, message, out);
}

void acp_effects_free(struct acp_effects *effects)
{
	free(effects->prompt);
	strings_free(&effects->attached);
	free(effects->folder);
	free(effects->complaint);
}

void acp_exchange_free(struct acp_exchange *exchange)
{
	buf_free(&exchange->to_editor);
	buf_free(&exchange->to_agent);
	json_decref(exchange->prompts);
}
