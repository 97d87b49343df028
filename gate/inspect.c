#include "gate/inspect.h"

#include <ctype.h>

#include "gate/parse/tls_hello.h"

#define MOST_UNANSWERED 64
#define SWITCHING_PROTOCOLS 101
#define LONGEST_METHOD 32

void inspector_free(struct inspector *inspector)
{
	buf_free(&inspector->held);
	buf_free(&inspector->request_head);
	buf_free(&inspector->response_head);
	buf_free(&inspector->mask_tail);
}

bool inspector_is_done(const struct inspector *inspector)
{
	return (inspector->protocol == PROTOCOL_TLS || inspector->protocol == PROTOCOL_OPAQUE) &&
	       !inspector->held.length;
}

bool inspector_awaits_server(const struct inspector *inspector)
{
	return inspector->protocol == PROTOCOL_HTTP && !inspector->lost &&
	       !http_in_body(&inspector->request_body) &&
	       (inspector->upgrading || inspector->unanswered == MOST_UNANSWERED);
}

size_t inspector_backlog(const struct inspector *inspector)
{
	return inspector->protocol == PROTOCOL_UNKNOWN ? inspector->held.length - inspector->sent_ahead
						       : inspector->request_head.length;
}

static int refuse(struct inspector *inspector, const char *rule)
{
	inspector->refusal = rule;
	return -EACCES;
}

static int check_claim(struct inspector *inspector, const char *name, const char *rule)
{
	snprintf(inspector->claimed, sizeof(inspector->claimed), "%s", name);
	if (streq(name, inspector->host) || hosts_decide(inspector->rules, name, inspector->port).allowed)
		return 0;
	return refuse(inspector, rule);
}

/* ---- The first bytes. Each step returns 0 once it has set the protocol, or -EAGAIN. */

static int recognize_tls(struct inspector *inspector, const char *bytes, size_t length)
{
	char name[HOST_NAME_SIZE];
	int r = hello_parse(bytes, length, name);

	if (r == -EAGAIN)
		return r;
	inspector->protocol = PROTOCOL_TLS;
	if (r < 0)
		return refuse(inspector, "malformed TLS hello");
	/* TLS has no way to give an address as the name. */
	if (!*name && !host_is_address(inspector->host))
		return refuse(inspector, "no TLS server name");
	return check_claim(inspector, *name ? name : inspector->host, "TLS server name not allowed");
}

/* Other protocols, such as Redis's, have lines that start with "GET " too. Returns 1, 0 or -EAGAIN. */
static int looks_like_http(const char *bytes, size_t length)
{
	size_t start = 0, end;

	while (start < length && isspace((unsigned char)bytes[start]))
		start++;
	for (end = start; end < length && !isspace((unsigned char)bytes[end]); end++) {
		if (end - start == LONGEST_METHOD || !http_is_token(bytes + end, 1))
			return 0;
	}

	const char *line_end = memchr(bytes + start, '\n', length - start);
	if (!line_end)
		return length < HTTP_LONGEST_HEAD ? -EAGAIN : 1;
	return memmem(bytes, line_end - bytes, "HTTP/1.", strlen("HTTP/1.")) != NULL;
}

/* Until its first line ends, no server acts on a request. So that much goes ahead, and a protocol that waits
 * for an answer without ending a line is not held up. */
static int recognize_on_other_port(struct inspector *inspector, const char *bytes, size_t length,
				   struct buf *out)
{
	int is_http = looks_like_http(bytes, length);

	if (is_http != -EAGAIN) {
		inspector->protocol = is_http ? PROTOCOL_HTTP : PROTOCOL_OPAQUE;
		return 0;
	}
	buf_add(out, bytes + inspector->sent_ahead, length - inspector->sent_ahead);
	inspector->sent_ahead = length;
	return -EAGAIN;
}

static int recognize(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	static const char ssh[] = "SSH-";
	size_t known = length < strlen(ssh) ? length : strlen(ssh);

	if (inspector->secrets) {
		inspector->protocol = PROTOCOL_HTTP;
		return 0;
	}
	if (*bytes == TLS_HANDSHAKE && (length < 2 || bytes[1] == TLS_MAJOR_VERSION))
		return recognize_tls(inspector, bytes, length);
	if (inspector->port != 80 && inspector->port != 443)
		return recognize_on_other_port(inspector, bytes, length, out);

	/* Forges offer ssh on 443, for networks that close port 22. */
	bool is_ssh = memcmp(bytes, ssh, known) == 0;
	if (is_ssh && known < strlen(ssh))
		return -EAGAIN;
	if (!is_ssh && !isalpha((unsigned char)*bytes) && !isspace((unsigned char)*bytes))
		return refuse(inspector, "neither TLS nor HTTP");
	inspector->protocol = is_ssh ? PROTOCOL_OPAQUE : PROTOCOL_HTTP;
	return 0;
}

/* Takes what has gone ahead off the start of what was added to @out after @start. */
static void skip_sent_ahead(struct inspector *inspector, struct buf *out, size_t start)
{
	size_t count =
		inspector->sent_ahead < out->length - start ? inspector->sent_ahead : out->length - start;

	if (!count)
		return;
	memmove(out->data + start, out->data + start + count, out->length - start - count);
	buf_resize(out, out->length - count);
	inspector->sent_ahead = 0;
}

/* ---- Requests */

static int check_authority(struct inspector *inspector, const char *authority, bool *same_host)
{
	struct url url;

	if (url_parse(authority, &url) < 0 || url.login_length || *url.rest == '\\')
		return refuse(inspector, "malformed HTTP request");
	*same_host = *same_host && streq(url.host, inspector->host);
	return check_claim(inspector, url.host, "HTTP host not allowed");
}

/* Gives whether the request is for the very host that was connected to. */
static int check_request(struct inspector *inspector, const struct http_head *head, bool *ret_same_host)
{
	const char *method = head->start[0], *target = head->start[1], *version = head->start[2];
	bool is_absolute = after_prefix(target, "http://") || after_prefix(target, "https://");
	const char *host;

	if (streq(method, "CONNECT"))
		return refuse(inspector, "HTTP tunnel");
	if (!http_is_token(method, strlen(method)) ||
	    !(*target == '/' || streq(target, "*") || is_absolute) || strchr(target, '\t') ||
	    !(streq(version, "HTTP/1.1") || streq(version, "HTTP/1.0")) ||
	    http_find_field(head, "Host", &host) < 0 || (host && strpbrk(host, "/?#@")) ||
	    http_start_body(head, BODY_DONE, &inspector->request_body) < 0)
		return refuse(inspector, "malformed HTTP request");
	if (!host && (inspector->port == 80 || inspector->port == 443 || streq(version, "HTTP/1.1")))
		return refuse(inspector, "no HTTP host");

	*ret_same_host = true;
	if (is_absolute && check_authority(inspector, target, ret_same_host) < 0)
		return -EACCES;
	return host ? check_authority(inspector, host, ret_same_host) : 0;
}

/* The head is written anew, so the server reads exactly what was checked. Returns whether it asks to upgrade.
 */
static bool write_request(const struct inspector *inspector, const struct http_head *head, bool same_host,
			  struct buf *out)
{
	bool needs_origin = inspector->proxy_login && *head->start[1] == '/';
	bool upgrading = false;

	buf_printf(out, "%s %s%s%s %s\r\n", head->start[0], needs_origin ? "http://" : "",
		   needs_origin ? inspector->host : "", head->start[1], head->start[2]);
	for (const struct http_field *field = head->fields; field < head->fields + head->count; field++) {
		bool is_upgrade = strcasecmp(field->name, "Upgrade") == 0;

		/* HTTP/2 would carry names that go unchecked. Without the offer, both sides stay with HTTP/1.
		 */
		if (is_upgrade && strcasestr(field->value, "h2"))
			continue;
		upgrading = upgrading || is_upgrade;
		buf_printf(out, "%s: ", field->name);
		if (inspector->secrets && same_host)
			secrets_fill_in(inspector->secrets, inspector->host, inspector->port, field->name,
					field->value, out);
		else
			buf_puts(out, field->value);
		buf_puts(out, "\r\n");
	}
	if (inspector->proxy_login && *inspector->proxy_login)
		buf_printf(out, "Proxy-Authorization: %s\r\n", inspector->proxy_login);
	buf_puts(out, "\r\n");
	return upgrading;
}

static int pass_request_head(struct inspector *inspector, struct buf *out)
{
	auto_buf struct buf text = inspector->request_head;
	struct http_head head;
	bool same_host;

	inspector->request_head = (struct buf){ 0 };
	if (http_parse_head(&text, &head) < 0)
		return refuse(inspector, "malformed HTTP request");
	if (check_request(inspector, &head, &same_host) < 0)
		return -EACCES;

	inspector->upgrading = write_request(inspector, &head, same_host, out);
	if (!inspector->lost)
		inspector->bodiless |= (uint64_t)streq(head.start[0], "HEAD") << inspector->unanswered++;
	return 0;
}

/* Returns how many bytes it has dealt with. */
static ssize_t pass_piece(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	ssize_t used = length;
	bool complete;

	if (inspector->protocol == PROTOCOL_HTTP && !http_in_body(&inspector->request_body)) {
		used = http_gather_head(&inspector->request_head, bytes, length, &complete);
		if (used < 0)
			return refuse(inspector, "HTTP head too long");
		return complete && pass_request_head(inspector, out) < 0 ? -EACCES : used;
	}

	if (inspector->protocol == PROTOCOL_HTTP)
		used = http_skip_body(&inspector->request_body, bytes, length);
	if (used < 0)
		return refuse(inspector, "malformed HTTP request");
	buf_add(out, bytes, used);
	return used;
}

static int pass_pieces(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	size_t start = out->length;

	while (length && !inspector_awaits_server(inspector)) {
		ssize_t used = pass_piece(inspector, bytes, length, out);

		if (used < 0)
			return used;
		bytes += used;
		length -= used;
	}
	skip_sent_ahead(inspector, out, start);
	if (length)
		buf_add(&inspector->held, bytes, length);
	return 0;
}

int inspect_request(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	auto_buf struct buf earlier = inspector->held;

	inspector->held = (struct buf){ 0 };
	if (earlier.length) {
		buf_add(&earlier, bytes, length);
		bytes = earlier.data;
		length = earlier.length;
	}
	if (!length || inspector->protocol != PROTOCOL_UNKNOWN)
		return pass_pieces(inspector, bytes, length, out);

	int r = recognize(inspector, bytes, length, out);
	if (r == -EAGAIN)
		buf_add(&inspector->held, bytes, length);
	if (r < 0)
		return r == -EAGAIN ? 0 : r;

	/* Empty lines before a request are not written again, so they do not count. */
	for (size_t i = 0; inspector->protocol == PROTOCOL_HTTP && inspector->sent_ahead &&
			   (bytes[i] == '\r' || bytes[i] == '\n');
	     i++)
		inspector->sent_ahead--;
	return pass_pieces(inspector, bytes, length, out);
}

/* ---- Answers are followed only to learn which one replies to an upgrade. */

static int note_response_head(struct inspector *inspector)
{
	auto_buf struct buf text = inspector->response_head;
	struct http_head head;

	inspector->response_head = (struct buf){ 0 };

	int status = http_parse_head(&text, &head) ?: http_status(&head);
	if (status < 0 || !inspector->unanswered)
		return -EBADMSG;
	if (status == SWITCHING_PROTOCOLS) {
		if (!inspector->upgrading || inspector->unanswered != 1)
			return -EBADMSG;
		inspector->protocol = PROTOCOL_OPAQUE;
	}
	if (status < 200)
		return 0;

	bool bodiless = inspector->bodiless & 1 || status == 204 || status == 304;
	inspector->bodiless >>= 1;
	if (--inspector->unanswered == 0)
		inspector->upgrading = false;
	return bodiless ? 0 : http_start_body(&head, BODY_UNTIL_CLOSE, &inspector->response_body);
}

void inspect_response(struct inspector *inspector, char *bytes, size_t length)
{
	for (size_t at = 0; at < length && inspector->protocol == PROTOCOL_HTTP && !inspector->lost;) {
		bool complete = false;
		ssize_t used = http_in_body(&inspector->response_body)
				       ? http_skip_body(&inspector->response_body, bytes + at, length - at)
				       : http_gather_head(&inspector->response_head, bytes + at, length - at,
							  &complete);

		inspector->lost = used < 0 || (complete && note_response_head(inspector) < 0);
		at += used;
	}
	if (inspector->secrets)
		secrets_mask(inspector->secrets, &inspector->mask_tail, bytes, length);
}
