#include "gate/inspect.h"

#include <ctype.h>

#include "gate/parse/tls_hello.h"

#define MOST_UNANSWERED 64
#define SWITCHING_PROTOCOLS 101
#define LONGEST_METHOD 32
#define MOST_HELD_BYTES (256 * 1024)

static void close_oldest(struct inspector *inspector, const struct http_head *answer)
{
	if (inspector->answered)
		inspector->answered(inspector->open, answer, inspector->context);
	http_request_free(inspector->open);
	memmove(inspector->open, inspector->open + 1, --inspector->open_count * sizeof(*inspector->open));
}

void inspector_free(struct inspector *inspector)
{
	while (inspector->open_count)
		close_oldest(inspector, NULL);
	free(take(inspector->open));
	http_request_free(&inspector->current);
	buf_free(&inspector->held.bytes);
	buf_free(&inspector->held.body);
	buf_free(&inspector->unread);
	buf_free(&inspector->request_head);
	buf_free(&inspector->response_head);
	strings_free(&inspector->sent_values);
	buf_free(&inspector->mask_tail);
}

bool inspector_is_done(const struct inspector *inspector)
{
	return (inspector->protocol == PROTOCOL_TLS || inspector->protocol == PROTOCOL_OPAQUE) &&
	       !inspector->unread.length;
}

static bool is_upgrading(const struct inspector *inspector)
{
	return inspector->open_count && inspector->open[inspector->open_count - 1].wants_upgrade;
}

bool inspector_waits(const struct inspector *inspector)
{
	return inspector->held.state == HELD_READY ||
	       (inspector->protocol == PROTOCOL_HTTP && !inspector->lost &&
		!http_in_body(&inspector->request_body) &&
		(is_upgrading(inspector) || inspector->open_count == MOST_UNANSWERED));
}

bool inspector_can_resume(const struct inspector *inspector)
{
	return inspector->held.state == HELD_RELEASED ||
	       (inspector->protocol != PROTOCOL_UNKNOWN && inspector->unread.length);
}

size_t inspector_backlog(const struct inspector *inspector)
{
	return inspector->protocol == PROTOCOL_UNKNOWN ? inspector->unread.length - inspector->sent_ahead
						       : inspector->request_head.length;
}

static int refuse(struct inspector *inspector, const char *rule)
{
	inspector->current.refusal = xstrdup(rule);
	return -EACCES;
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
	if (!*name && !host_is_address(inspector->target.host))
		return refuse(inspector, "no TLS server name");
	snprintf(inspector->claimed, sizeof(inspector->claimed), "%s", *name ? name : inspector->target.host);
	return target_may_claim(&inspector->target, inspector->claimed)
		       ? 0
		       : refuse(inspector, "TLS server name not allowed");
}

/* Other protocols, such as Redis's, have lines that start with "GET " too. */
int looks_like_http(const char *bytes, size_t length)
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
	const struct request_target *target = &inspector->target;
	size_t known = length < strlen(ssh) ? length : strlen(ssh);

	/* A proxy would take whatever passed unread for a request, to any host. */
	if (target->secrets || target->proxy_login) {
		inspector->protocol = PROTOCOL_HTTP;
		return 0;
	}
	if (*bytes == TLS_HANDSHAKE && (length < 2 || bytes[1] == TLS_MAJOR_VERSION))
		return recognize_tls(inspector, bytes, length);
	if (inspector->target.port != 80 && inspector->target.port != 443 && !target->is_judged)
		return recognize_on_other_port(inspector, bytes, length, out);

	/* Forges offer ssh on 443, for networks that close port 22. */
	bool is_ssh = memcmp(bytes, ssh, known) == 0;
	if (is_ssh && known < strlen(ssh))
		return -EAGAIN;
	if (is_ssh && target->is_judged &&
	    !hosts_decide_request(target->rules, target->host, target->port, NULL, NULL).allowed)
		return refuse(inspector, "neither TLS nor HTTP");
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

/* The current request goes to the server. */
static void open_request(struct inspector *inspector)
{
	inspector->open = xresize(inspector->open, inspector->open_count + 1, sizeof(*inspector->open));
	inspector->open[inspector->open_count++] = inspector->current;
	inspector->current = (struct http_request){ 0 };
	while (inspector->lost && inspector->open_count)
		close_oldest(inspector, NULL);
}

static int pass_request_head(struct inspector *inspector, struct buf *out)
{
	auto_buf struct buf text = inspector->request_head;
	auto_buf struct buf passed = { 0 };
	struct http_request *request = &inspector->current;
	struct http_head head;

	inspector->request_head = (struct buf){ 0 };
	if (http_parse_head(&text, &head) < 0)
		return refuse(inspector, "malformed HTTP request");

	int r = request_pass(&inspector->target, &head, request, &inspector->sent_values, &passed);
	snprintf(inspector->claimed, sizeof(inspector->claimed), "%s",
		 request->other_host ?: inspector->target.host);
	if (r < 0)
		return r;
	inspector->request_body = request->body;
	buf_add(request->hold ? &inspector->held.bytes : out, passed.data, passed.length);
	if (request->hold)
		inspector->held.state = HELD_GATHERING;
	else
		open_request(inspector);
	return 0;
}

/* Returns how many bytes it has dealt with. */
static ssize_t pass_piece(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	struct held_request *held = inspector->held.state ? &inspector->held : NULL;
	ssize_t used = length;
	bool complete;

	if (inspector->protocol == PROTOCOL_HTTP && !http_in_body(&inspector->request_body)) {
		used = http_gather_head(&inspector->request_head, bytes, length, &complete);
		if (used < 0)
			return refuse(inspector, "HTTP head too long");
		return complete && pass_request_head(inspector, out) < 0 ? -EACCES : used;
	}

	if (inspector->protocol == PROTOCOL_HTTP)
		used = http_skip_body(&inspector->request_body, bytes, length, held ? &held->body : NULL);
	if (used < 0)
		return refuse(inspector, "malformed HTTP request");
	buf_add(held ? &held->bytes : out, bytes, used);
	return used;
}

static void release(struct inspector *inspector, struct buf *out)
{
	buf_add(out, inspector->held.bytes.data, inspector->held.bytes.length);
	buf_free(&inspector->held.bytes);
	buf_free(&inspector->held.body);
	inspector->held.state = HELD_NONE;
	open_request(inspector);
}

static int pass_pieces(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	size_t start = out->length;

	if (inspector->held.state == HELD_RELEASED)
		release(inspector, out);
	while (length && !inspector_waits(inspector)) {
		ssize_t used = pass_piece(inspector, bytes, length, out);

		if (used < 0)
			return used;
		bytes += used;
		length -= used;
		if (inspector->held.state && (!http_in_body(&inspector->request_body) ||
					      inspector->held.bytes.length >= MOST_HELD_BYTES))
			inspector->held.state = HELD_READY;
	}
	skip_sent_ahead(inspector, out, start);
	if (length)
		buf_add(&inspector->unread, bytes, length);
	return 0;
}

int inspect_request(struct inspector *inspector, const char *bytes, size_t length, struct buf *out)
{
	auto_buf struct buf earlier = inspector->unread;

	inspector->unread = (struct buf){ 0 };
	if (earlier.length) {
		buf_add(&earlier, bytes, length);
		bytes = earlier.data;
		length = earlier.length;
	}
	if (!length || inspector->protocol != PROTOCOL_UNKNOWN)
		return pass_pieces(inspector, bytes, length, out);

	int r = recognize(inspector, bytes, length, out);
	if (r == -EAGAIN)
		buf_add(&inspector->unread, bytes, length);
	if (r < 0)
		return r == -EAGAIN ? 0 : r;

	/* Empty lines before a request are not written again, so they do not count. */
	for (size_t i = 0; inspector->protocol == PROTOCOL_HTTP && inspector->sent_ahead &&
			   (bytes[i] == '\r' || bytes[i] == '\n');
	     i++)
		inspector->sent_ahead--;
	return pass_pieces(inspector, bytes, length, out);
}

/* ---- Answers */

static int note_response_head(struct inspector *inspector)
{
	auto_buf struct buf text = inspector->response_head;
	struct http_head head;

	inspector->response_head = (struct buf){ 0 };

	int status = http_parse_head(&text, &head) ?: http_status(&head);
	if (status < 0 || !inspector->open_count)
		return -EBADMSG;
	if (status == SWITCHING_PROTOCOLS) {
		if (!is_upgrading(inspector) || inspector->open_count != 1)
			return -EBADMSG;
		inspector->protocol = PROTOCOL_OPAQUE;
	} else if (status < 200) {
		return 0;
	}

	bool bodiless =
		streq(inspector->open->method, "HEAD") || status < 200 || status == 204 || status == 304;
	close_oldest(inspector, &head);
	return bodiless ? 0 : http_start_body(&head, BODY_UNTIL_CLOSE, &inspector->response_body);
}

void inspect_response(struct inspector *inspector, char *bytes, size_t length)
{
	for (size_t at = 0; at < length && inspector->protocol == PROTOCOL_HTTP && !inspector->lost;) {
		bool complete = false;
		ssize_t used =
			http_in_body(&inspector->response_body)
				? http_skip_body(&inspector->response_body, bytes + at, length - at, NULL)
				: http_gather_head(&inspector->response_head, bytes + at, length - at,
						   &complete);

		inspector->lost = used < 0 || (complete && note_response_head(inspector) < 0);
		at += used;
	}
	secrets_mask(&inspector->sent_values, &inspector->mask_tail, bytes, length);
}
