#include "gate/tokens.h"

#include "gate/authority.h"
#include "gate/fetch.h"
#include "gate/jobs.h"
#include "gate/login_file.h"
#include "gate/parse/token_request.h"
#include "gate/server.h"
#include "lib/base/hash.h"
#include "lib/policy/agent_login.h"

/* Agents renew a token some minutes before its end. */
#define FRESH_SECONDS 600
#define STATUS_OK 200
#define STATUS_BAD_REQUEST 400
#define STATUS_UNAUTHORIZED 401
#define STATUS_BAD_GATEWAY 502

struct login {
	struct login_file file;
	/* The access token when the agent last got one. Only the thread of QUEUE_TOKENS uses it. */
	char *handed_out;
	/* The server has refused to renew it. */
	bool is_dead;
	struct login *next;
};

struct token_exchange {
	struct login *login;
	json_t *fields;
	bool is_form;
	bool renews;
	/* The request up to the fields that describe its body. */
	struct buf head;
	char host[HOST_NAME_SIZE];
	struct stream stream;
	bool has_started;
	int status;
	struct buf answer;
	void (*done)(int status, const char *body, void *context);
	void *context;
};

static struct login *logins;
static size_t running;

static char *read_token(struct login *login, const char *name)
{
	auto_json json_t *tokens = login_file_read(&login->file);

	return xstrdup_or_null(json_get_string(tokens, name));
}

static char *fetch_token(struct login *login, const char *name)
{
	char *token = read_token(login, name);

	/* The jail can write the file, so a token may hold anything. */
	if (token && strpbrk(token, "\r\n"))
		free(take(token));
	return token;
}

static void add_secrets(struct login *login, const char *name, const json_t *hosts, struct secrets *secrets)
{
	struct host_pattern host;

	array_foreach(item, hosts)
		if (host_pattern_parse(json_string_value(item), &host) >= 0)
			*array_push(secrets->items, secrets->count) = (struct secret){
				login_placeholder_end(name), NULL, host, fetch_token, login, name
			};
}

int tokens_load(const json_t *setup, struct secrets *secrets)
{
	array_foreach(item, json_object_get(setup, "logins")) {
		auto_free char *path = json_exact_value(json_array_get(item, 0));
		struct login *login = xalloc(sizeof(*login));

		LL_APPEND(logins, login);

		int r = login_file_open(login_format(json_string_value(json_array_get(item, 1))), path,
					&login->file);
		if (r < 0)
			return r;
		login->handed_out = read_token(login, "access_token");
		strings_add(&secrets->token_paths, json_get_string(login->file.format, "token_path"));
		add_secrets(login, "access_token", json_array_get(item, 2), secrets);
		if (json_object_get(json_object_get(login->file.format, "tokens"), "api_key"))
			add_secrets(login, "api_key", json_array_get(item, 2), secrets);
	}
	return 0;
}

static void exchange_free(struct token_exchange *exchange)
{
	json_decref(exchange->fields);
	buf_free(&exchange->head);
	buf_free(&exchange->answer);
	stream_close(&exchange->stream, false);
	free(exchange);
}

/* Keeps the client's own fields, but for those about the body and those that would let the answer be one that
 * the gate cannot read. */
static void copy_head(const struct buf *held, struct token_exchange *exchange)
{
	static const char *const replaced[] = { "Content-Length",
						"Transfer-Encoding",
						"Content-Encoding",
						"Accept-Encoding",
						"Accept",
						"Connection",
						"Expect",
						"Upgrade",
						"Range",
						"TE" };
	auto_buf struct buf text = { 0 };
	struct http_head head;
	bool complete;

	if (http_gather_head(&text, held->data, held->length, &complete) < 0 ||
	    http_parse_head(&text, &head) < 0)
		return;
	buf_printf(&exchange->head, "POST %s HTTP/1.1\r\n",
		   json_get_string(exchange->login->file.format, "token_path"));
	for (const struct http_field *field = head.fields; field < head.fields + head.count; field++) {
		bool is_kept = true;

		for (size_t i = 0; i < countof(replaced); i++)
			is_kept &= strcasecmp(field->name, replaced[i]) != 0;
		if (is_kept)
			buf_printf(&exchange->head, "%s: %s\r\n", field->name, field->value);
		exchange->is_form |= strcasecmp(field->name, "Content-Type") == 0 &&
				     strcasestr(field->value, "form-urlencoded");
	}
}

/* A refresh token is for its issuer alone, not for an endpoint that the user has put in the model's place. */
static bool is_issuer(const struct login *login, const char *host)
{
	const json_t *hosts = json_object_get(login->file.format, "token_hosts");

	for (size_t i = 0; i < json_array_size(hosts); i++)
		if (streq(json_string_value(json_array_get(hosts, i)), host))
			return true;
	return false;
}

struct token_exchange *token_exchange_new(const struct inspector *inspector, const char **ret_refusal)
{
	struct token_exchange *exchange = xalloc(sizeof(*exchange));
	auto_free char *placeholder = login_placeholder_end("refresh_token");

	exchange->stream.fd = -1;
	for (exchange->login = logins;
	     !streq(json_get_string(exchange->login->file.format, "token_path"), inspector->current.path);)
		exchange->login = exchange->login->next;
	copy_head(&inspector->held.bytes, exchange);
	exchange->fields = token_request_parse(&inspector->held.body, exchange->is_form);

	const char *grant = json_get_string(exchange->fields, "grant_type") ?: "";
	exchange->renews = streq(grant, "refresh_token");
	if (!exchange->head.length || !is_issuer(exchange->login, inspector->target.host) ||
	    http_in_body(&inspector->request_body) ||
	    !(exchange->renews || streq(grant, "authorization_code")))
		*ret_refusal = "unknown request for tokens";
	else if (exchange->renews &&
		 !has_suffix(json_get_string(exchange->fields, "refresh_token") ?: "", placeholder))
		*ret_refusal = RULE_FOREIGN_CREDENTIAL;
	else
		return exchange;
	exchange_free(exchange);
	return NULL;
}

bool token_exchange_replaces(const struct token_exchange *exchange)
{
	auto_json json_t *tokens = login_file_read(&exchange->login->file);
	bool has_credential = secrets_have_model_key(&server.secrets) || json_object_get(tokens, "api_key") ||
			      (json_object_get(tokens, "access_token") && !exchange->login->is_dead);

	return !exchange->renews && has_credential;
}

/* Any other field that looks like a token is left out. */
static void answer_with_placeholders(struct token_exchange *exchange, json_t *answer)
{
	const json_t *format = exchange->login->file.format;
	auto_json json_t *shown = json_pack("{ss}", "token_type", "Bearer");
	const char *name;
	json_t *value;

	free(exchange->login->handed_out);
	exchange->login->handed_out = xstrdup_or_null(json_get_string(answer, "access_token"));
	json_object_foreach(answer, name, value) {
		bool is_token =
			json_is_string(value) && json_object_get(json_object_get(format, "tokens"), name);
		auto_free char *placeholder =
			is_token ? login_placeholder(format, name, json_string_value(value)) : NULL;

		if (is_token)
			json_object_set_new(shown, name, json_string(placeholder));
		else if (!has_suffix(name, "token") && !has_suffix(name, "key"))
			json_object_set(shown, name, value);
	}
	exchange->status = STATUS_OK;
	buf_resize(&exchange->answer, 0);
	token_request_write(shown, false, &exchange->answer);
}

static void answer_with_failure(struct token_exchange *exchange, const char *what, int error)
{
	exchange->status = STATUS_BAD_GATEWAY;
	buf_resize(&exchange->answer, 0);
	buf_printf(&exchange->answer, "{\"error\": \"cowl %s: %s\"}", what,
		   strerrordesc_np(-error) ?: "failed");
}

/* Gives the server's answer if that holds new tokens. */
static json_t *ask_server(struct token_exchange *exchange, const char *refresh_token)
{
	auto_strings struct strings sent = { 0 };
	auto_buf struct buf body = { 0 };
	auto_buf struct buf tail = { 0 };

	if (exchange->renews && refresh_token) {
		json_object_set_new(exchange->fields, "refresh_token", json_string(refresh_token));
		strings_add(&sent, refresh_token);
	}
	token_request_write(exchange->fields, exchange->is_form, &body);
	buf_printf(&exchange->head,
		   "Accept: application/json\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
		   body.length, buf_text(&body));
	exchange->status = fetch_answer(&exchange->stream, &exchange->head, &exchange->answer);

	auto_json json_t *answer = json_loads(buf_text(&exchange->answer), 0, NULL);
	if (exchange->status / 100 == 2 && json_get_string(answer, "access_token"))
		return take(answer);
	if (exchange->status < STATUS_BAD_REQUEST)
		answer_with_failure(exchange, "got no tokens",
				    exchange->status < 0 ? exchange->status : -EBADMSG);
	secrets_mask(&sent, &tail, exchange->answer.data, exchange->answer.length);
	return NULL;
}

/* A refresh token works once, so whoever comes second must take what the first has got. */
static bool was_renewed_elsewhere(const struct login *login, const json_t *tokens)
{
	const char *token = json_get_string(tokens, "access_token");

	return token && !streq(token, login->handed_out ?: "") &&
	       json_get_integer(tokens, "expires_in") > FRESH_SECONDS;
}

static void carry_out(void *context)
{
	struct token_exchange *exchange = context;
	struct login_file *file = &exchange->login->file;
	int r = login_file_lock(file);

	if (r < 0) {
		answer_with_failure(exchange, "cannot lock the login", r);
		return;
	}

	auto_json json_t *tokens = login_file_read(file);
	bool is_done = exchange->renews && was_renewed_elsewhere(exchange->login, tokens);
	auto_json json_t *answer =
		is_done ? NULL : ask_server(exchange, json_get_string(tokens, "refresh_token"));

	r = login_file_finish(file, answer, !exchange->renews);
	if (r < 0)
		answer_with_failure(exchange, "cannot save the login", r);
	else if (is_done || answer)
		answer_with_placeholders(exchange, answer ?: tokens);
}

static void on_carried_out(void *context)
{
	struct token_exchange *exchange = context;
	int status = exchange->status;

	if (status == STATUS_OK ||
	    (exchange->renews && (status == STATUS_BAD_REQUEST || status == STATUS_UNAUTHORIZED)))
		exchange->login->is_dead = status != STATUS_OK;
	if (exchange->done)
		exchange->done(status, buf_text(&exchange->answer), exchange->context);
	running--;
	exchange_free(exchange);
}

static void on_dialed(const struct dial_result *result, void *context)
{
	struct token_exchange *exchange = context;

	exchange->stream = result->stream;
	if (exchange->stream.fd >= 0 &&
	    stream_start_tls(&exchange->stream, authority_connect(exchange->host), NULL) == 0) {
		job_start(QUEUE_TOKENS, carry_out, on_carried_out, exchange);
		return;
	}
	answer_with_failure(exchange, "cannot reach the server", -EHOSTUNREACH);
	on_carried_out(exchange);
}

void token_exchange_start(struct token_exchange *exchange, const struct dial_request *target,
			  void (*done)(int status, const char *body, void *context), void *context)
{
	struct dial_request own = *target;

	snprintf(exchange->host, sizeof(exchange->host), "%s", target->host);
	own.host = exchange->host;
	exchange->done = done;
	exchange->context = context;
	exchange->has_started = true;
	running++;
	dial_start(&own, on_dialed, exchange);
}

void token_exchange_drop(struct token_exchange *exchange)
{
	exchange->done = NULL;
	if (!exchange->has_started)
		exchange_free(exchange);
}

void tokens_finish(void)
{
	while (running)
		event_base_loop(server.loop, EVLOOP_ONCE);
}
