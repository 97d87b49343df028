#include "gate/request.h"

#include <ctype.h>

#define MALFORMED "malformed HTTP request"
/* A shorter token, such as "undefined", would turn up in packages by chance. */
#define SHORTEST_MASKED_TOKEN 20

/* By these a client has some servers take another method, path or site than the one that was judged. */
static const char *const overriding_fields[] = {
	"x-http-method-override",
	"x-http-method",
	"x-method-override",
	"x-original-method",
	"x-forwarded-method",
	"x-original-url",
	"x-original-uri",
	"x-rewrite-url",
	"x-forwarded-uri",
	"x-forwarded-host",
	"x-host",
};

struct judged_head {
	const struct request_target *target;
	const struct http_head *head;
	struct http_request *request;
	/* The head's path and query, without a scheme and host before them. */
	const char *resource;
	struct url_path *path;
	bool path_is_clear;
	/* It only fetches, as far as the rules can tell. */
	bool only_reads;
};

void http_request_free(struct http_request *request)
{
	free(request->method);
	free(request->path);
	free(request->decoded_resource);
	free(request->other_host);
	free(request->refusal);
	*request = (struct http_request){ 0 };
}

static int refuse(struct http_request *request, const char *rule)
{
	request->refusal = xstrdup(rule);
	return -EACCES;
}

static bool is_model(const struct request_target *target, const char *name)
{
	return target->guards && secrets_guard(target->guards, name, target->port);
}

/* Nobody would read the requests that go to another name, so that name must be allowed whole. */
bool target_may_claim(const struct request_target *target, const char *name)
{
	if (streq(name, target->host))
		return true;
	return !target->is_judged && hosts_decide(target->rules, name, target->port).allowed &&
	       !hosts_judge_requests(target->rules, name, target->port) && !is_model(target, name);
}

static int check_authority(const struct judged_head *judged, const char *authority, const char **ret_rest)
{
	struct http_request *request = judged->request;
	struct url url;

	if (url_parse(authority, &url) < 0 || url.login_length || *url.rest == '\\')
		return refuse(request, MALFORMED);
	if (ret_rest)
		*ret_rest = url.rest;
	if (!streq(url.host, judged->target->host)) {
		free(request->other_host);
		request->other_host = xstrdup(url.host);
	}
	return target_may_claim(judged->target, url.host) ? 0 : refuse(request, "HTTP host not allowed");
}

static int check_form(struct judged_head *judged)
{
	const struct http_head *head = judged->head;
	const char *method = head->start[0], *resource = head->start[1], *version = head->start[2];
	bool is_absolute = after_prefix(resource, "http://") || after_prefix(resource, "https://");
	struct http_request *request = judged->request;
	int port = judged->target->port;
	const char *host;

	if (streq(method, "CONNECT"))
		return refuse(request, "HTTP tunnel");
	if (streq(version, "HTTP/2.0"))
		return refuse(request, "HTTP/2 only");
	if (!http_is_token(method, strlen(method)) ||
	    !(*resource == '/' || streq(resource, "*") || is_absolute) || strchr(resource, '\t') ||
	    !(streq(version, "HTTP/1.1") || streq(version, "HTTP/1.0")) ||
	    http_find_field(head, "Host", &host) < 0 || (host && strpbrk(host, "/?#@")) ||
	    http_start_body(head, BODY_DONE, &request->body) < 0)
		return refuse(request, MALFORMED);
	if (!host && (port == 80 || port == 443 || streq(version, "HTTP/1.1")))
		return refuse(request, "no HTTP host");

	judged->resource = resource;
	if (is_absolute && check_authority(judged, resource, &judged->resource) < 0)
		return -EACCES;
	judged->path_is_clear =
		url_path_read(*judged->resource ? judged->resource : "/", false, judged->path) == 0;
	request->method = xstrdup(method);
	request->path = judged->path->strict ? xstrdup(judged->path->strict)
					     : xstrndup(judged->resource, strcspn(judged->resource, "?#"));
	request->decoded_resource = url_decode(judged->resource, strlen(judged->resource));
	return host ? check_authority(judged, host, NULL) : 0;
}

/* CGI and its heirs read '_' in a name as '-'. */
static bool is_overriding(const char *name)
{
	auto_free char *plain = xstrdup(name);

	for (char *at = plain; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return is_among(plain, overriding_fields);
}

static bool overrides_itself(const struct judged_head *judged)
{
	const struct http_head *head = judged->head;
	auto_free char *method = http_query_value(judged->resource, "_method");

	for (size_t i = 0; i < head->count; i++)
		if (is_overriding(head->fields[i].name))
			return true;
	for (const char *at = head->start[0]; *at; at++)
		if (islower((unsigned char)*at))
			return true;
	return method != NULL;
}

static bool is_get(const char *method)
{
	return streq(method, "GET") || streq(method, "HEAD");
}

/* HTTP/2 would carry names that go unchecked. Without the offer, both sides stay with HTTP/1. */
static bool offers_http2(const struct http_field *field)
{
	return strcasecmp(field->name, "Upgrade") == 0 && strcasestr(field->value, "h2");
}

static int check_rules(struct judged_head *judged)
{
	const struct request_target *target = judged->target;
	struct http_request *request = judged->request;

	if (!judged->path_is_clear)
		return refuse(request, "ambiguous path");
	if (overrides_itself(judged))
		return refuse(request, "overridden method or path");

	struct host_verdict verdict = hosts_decide_request(target->rules, target->host, target->port,
							   request->method, judged->path);
	if (!verdict.rule)
		return refuse(request, RULE_REQUEST_NOT_ALLOWED);
	if (verdict.rule->effect == EFFECT_DENY) {
		request->refusal = xformat("deny %s", verdict.rule->entry);
		return -EACCES;
	}

	/* Either would turn a download into an upload. */
	bool is_narrow = verdict.rule->methods && !streq(verdict.rule->methods, ANY_METHOD);
	if (is_narrow && request->wants_upgrade)
		return refuse(request, "change of protocol");
	if (is_narrow && is_get(request->method) && http_in_body(&request->body))
		return refuse(request, "download with a body");

	request->hold = verdict.allowed ? HOLD_NOT : HOLD_FOR_QUESTION;
	request->is_download =
		verdict.rule->effect == EFFECT_DOWNLOAD || verdict.rule->effect == EFFECT_REDIRECTED;
	judged->only_reads |= is_narrow && *verdict.rule->entry == '@';
	return 0;
}

static bool is_for_target(const json_t *login, const struct request_target *target)
{
	return streq(json_get_string(login, "host"), target->host) &&
	       json_get_integer(login, "port") == target->port;
}

bool target_has_login(const struct request_target *target)
{
	for (size_t i = 0; i < json_array_size(target->rules->logins); i++)
		if (is_for_target(json_array_get(target->rules->logins, i), target))
			return true;
	return false;
}

/* Of the logins that fit, the one for the longest path; of equals, the last that was read. */
static const char *find_authorization(const struct judged_head *judged)
{
	const struct request_target *target = judged->target;
	const char *best = NULL;
	size_t longest = 0;

	for (size_t i = 0; judged->path_is_clear && i < json_array_size(target->rules->logins); i++) {
		const json_t *login = json_array_get(target->rules->logins, i);
		auto_url_path struct url_path glob = { 0 };

		if (is_for_target(login, target) &&
		    (target->secrets || json_is_true(json_object_get(login, "plain"))) &&
		    (judged->only_reads || json_object_get(login, "for_writes")) &&
		    url_path_read(json_get_string(login, "path"), true, &glob) == 0 &&
		    url_path_must_match(&glob, judged->path) && strlen(glob.strict) >= longest) {
			best = json_get_string(login, "authorization");
			longest = strlen(glob.strict);
		}
	}
	return best;
}

static void note_sent(struct strings *values, const char *authorization)
{
	const char *token = strchrnul(authorization, ' ');

	token += *token == ' ';
	if (strlen(token) >= SHORTEST_MASKED_TOKEN)
		authorization = token;
	if (!strings_has(values, authorization))
		strings_add(values, authorization);
}

static void write_first_line(const struct judged_head *judged, bool has_login, struct buf *out)
{
	const struct request_target *target = judged->target;
	const char *const *start = judged->head->start;

	buf_printf(out, "%s ", start[0]);
	/* A proxy connects to what this line names, so the client does not get to choose that. */
	if (target->proxy_login)
		buf_printf(out, target->port == 80 ? "http://%s" : "http://%s:%d", target->host,
			   target->port);
	else
		buf_add(out, start[1], judged->resource - start[1]);
	if ((target->is_judged || has_login) && judged->path->is_shortened)
		buf_printf(out, "%s%s", judged->path->strict, strchrnul(judged->resource, '?'));
	else if (!target->proxy_login || !streq(judged->resource, "*"))
		buf_puts(out, judged->resource);
	buf_printf(out, " %s\r\n", start[2]);
}

/* The head is written anew, so the server reads exactly what was checked. */
static void write_head(const struct judged_head *judged, struct strings *sent_values, struct buf *out)
{
	const struct request_target *target = judged->target;
	const struct http_head *head = judged->head;
	bool same_host = !judged->request->other_host;
	const char *authorization = same_host ? find_authorization(judged) : NULL;

	write_first_line(judged, authorization, out);
	for (const struct http_field *field = head->fields; field < head->fields + head->count; field++) {
		if (offers_http2(field) || (authorization && strcasecmp(field->name, "Authorization") == 0))
			continue;
		if (target->secrets && same_host)
			secrets_write_field(target->secrets, target->host, target->port, field, out);
		else
			buf_printf(out, "%s: %s\r\n", field->name, field->value);
	}
	if (authorization) {
		buf_printf(out, "Authorization: %s\r\n", authorization);
		note_sent(sent_values, authorization);
	}
	if (target->secrets)
		secrets_list_values(target->secrets, target->host, target->port, sent_values);
	if (target->proxy_login && *target->proxy_login)
		buf_printf(out, "Proxy-Authorization: %s\r\n", target->proxy_login);
	buf_puts(out, "\r\n");
}

static int check_at_model(const struct judged_head *judged)
{
	const struct secrets *secrets = judged->target->guards;
	struct http_request *request = judged->request;

	if (request->other_host)
		return refuse(request, "HTTP host not allowed");
	if (secrets_find_foreign(secrets, judged->head, judged->resource))
		return refuse(request, RULE_FOREIGN_CREDENTIAL);
	if (judged->target->secrets && streq(request->method, "POST") &&
	    strings_has(&secrets->token_paths, request->path))
		request->hold = HOLD_FOR_TOKENS;
	return 0;
}

int request_pass(const struct request_target *target, const struct http_head *head,
		 struct http_request *request, struct strings *sent_values, struct buf *out)
{
	auto_url_path struct url_path path = { 0 };
	struct judged_head judged = { target, head, request, .path = &path };

	for (const struct http_field *field = head->fields; field < head->fields + head->count; field++)
		request->wants_upgrade |= strcasecmp(field->name, "Upgrade") == 0 && !offers_http2(field);

	int r = check_form(&judged);
	judged.only_reads = r == 0 && is_get(request->method) && !http_in_body(&request->body) &&
			    !overrides_itself(&judged);
	if (r == 0 && target->is_judged)
		r = check_rules(&judged);
	if (r == 0 && is_model(target, target->host))
		r = check_at_model(&judged);
	if (r == 0)
		write_head(&judged, sent_values, out);
	return r;
}
