#include "gate/parse/http.h"
#include "lib/net/url_path.h"

#include <ctype.h>

#define LONGEST_NUMBER 18
#define LARGEST_CHUNK (UINT64_C(1) << 56)

static bool ends_with_blank_line(const struct buf *text)
{
	const char *end = text->data + text->length;

	return (text->length >= 2 && memcmp(end - 2, "\n\n", 2) == 0) ||
	       (text->length >= 3 && memcmp(end - 3, "\n\r\n", 3) == 0);
}

ssize_t http_gather_head(struct buf *text, const char *bytes, size_t length, bool *ret_complete)
{
	size_t used = 0;

	*ret_complete = false;
	while (!text->length && used < length && (bytes[used] == '\r' || bytes[used] == '\n'))
		used++;

	while (used < length && !*ret_complete) {
		const char *line_end = memchr(bytes + used, '\n', length - used);
		size_t piece = line_end ? (size_t)(line_end + 1 - bytes) - used : length - used;

		if (text->length + piece > HTTP_LONGEST_HEAD)
			return -EMSGSIZE;
		buf_add(text, bytes + used, piece);
		used += piece;
		*ret_complete = ends_with_blank_line(text);
	}
	return used;
}

bool http_is_token(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char c = text[i];

		if (!c || c >= 0x80 || !(isalnum(c) || strchr("!#$%&'*+-.^_`|~", c)))
			return false;
	}
	return length > 0;
}

static bool is_control(unsigned char c)
{
	return (c < ' ' && c != '\t') || c == 0x7f;
}

/* NULL if the line does not end properly, or holds a control character. */
static char *cut_line(char **rest)
{
	char *line = *rest, *end = line;

	while (!is_control(*end))
		end++;

	size_t ending = *end == '\n' ? 1 : after_prefix(end, "\r\n") ? 2 : 0;
	*end = '\0';
	*rest = end + ending;
	return ending ? line : NULL;
}

static int add_field(struct http_head *head, char *line)
{
	char *colon = strchr(line, ':');

	if (!colon || !http_is_token(line, colon - line) || head->count == HTTP_MOST_FIELDS)
		return -EBADMSG;

	char *value = colon + 1 + strspn(colon + 1, " \t");
	*colon = '\0';
	for (char *end = value + strlen(value); end > value && isblank((unsigned char)end[-1]); end--)
		end[-1] = '\0';
	head->fields[head->count++] = (struct http_field){ line, value };
	return 0;
}

int http_parse_head(struct buf *text, struct http_head *ret)
{
	char *rest = text->data;
	char *line = cut_line(&rest);

	if (!line)
		return -EBADMSG;
	ret->count = 0;
	ret->start[0] = strsep(&line, " ");
	ret->start[1] = strsep(&line, " ") ?: "";
	ret->start[2] = line ?: "";

	while ((line = cut_line(&rest)) && *line) {
		if (add_field(ret, line) < 0)
			return -EBADMSG;
	}
	return line ? 0 : -EBADMSG;
}

int http_find_field(const struct http_head *head, const char *name, const char **ret)
{
	*ret = NULL;
	for (size_t i = 0; i < head->count; i++) {
		if (strcasecmp(head->fields[i].name, name) != 0)
			continue;
		if (*ret)
			return -EBADMSG;
		*ret = head->fields[i].value;
	}
	return 0;
}

static int64_t parse_number(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && digits <= LONGEST_NUMBER && !text[digits] ? strtoll(text, NULL, 10) : -EBADMSG;
}

int http_status(const struct http_head *head)
{
	int64_t status = parse_number(head->start[1]);

	return after_prefix(head->start[0], "HTTP/1.") && status >= 100 && status <= 999 ? status : -EBADMSG;
}

int http_start_body(const struct http_head *head, enum body_phase otherwise, struct http_body *ret)
{
	const char *length, *coding;

	if (http_find_field(head, "Content-Length", &length) < 0 ||
	    http_find_field(head, "Transfer-Encoding", &coding) < 0)
		return -EBADMSG;

	if (coding) {
		if (length || strcasecmp(coding, "chunked") != 0 || streq(head->start[2], "HTTP/1.0"))
			return -EBADMSG;
		*ret = (struct http_body){ CHUNK_SIZE_FIRST };
		return 0;
	}

	int64_t count = length ? parse_number(length) : 0;
	if (count < 0)
		return -EBADMSG;
	*ret = (struct http_body){ !length ? otherwise : count ? BODY_COUNTED : BODY_DONE, count };
	return 0;
}

bool http_in_body(const struct http_body *body)
{
	return body->phase != BODY_DONE || body->needs_line_feed;
}

static bool end_line(struct http_body *body, enum body_phase next)
{
	body->phase = next;
	body->needs_line_feed = true;
	return true;
}

static bool take_size_byte(struct http_body *body, unsigned char c)
{
	if (body->phase != CHUNK_EXTENSION && isxdigit(c)) {
		body->left = body->left * 16 + (isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
		body->phase = CHUNK_SIZE;
		return body->left < LARGEST_CHUNK;
	}
	if (body->phase == CHUNK_SIZE_FIRST)
		return false;
	if (c == '\r')
		return end_line(body, body->left ? CHUNK_DATA : TRAILER_START);
	if (body->phase == CHUNK_SIZE && c != ';')
		return false;
	body->phase = CHUNK_EXTENSION;
	return !is_control(c);
}

/* One byte of what stands around the chunks. Returns whether it may stand there. */
static bool take_framing_byte(struct http_body *body, unsigned char c)
{
	if (body->needs_line_feed) {
		body->needs_line_feed = false;
		return c == '\n';
	}
	if (body->phase == CHUNK_DATA_END)
		return c == '\r' && end_line(body, CHUNK_SIZE_FIRST);
	if (body->phase != TRAILER_START && body->phase != TRAILER)
		return take_size_byte(body, c);
	if (c == '\r')
		return end_line(body, body->phase == TRAILER ? TRAILER_START : BODY_DONE);
	body->phase = TRAILER;
	return !is_control(c);
}

ssize_t http_skip_body(struct http_body *body, const char *bytes, size_t length, struct buf *content)
{
	size_t used = 0;

	if (body->phase == BODY_UNTIL_CLOSE) {
		if (content)
			buf_add(content, bytes, length);
		return length;
	}

	while (used < length && http_in_body(body)) {
		if (body->needs_line_feed || (body->phase != BODY_COUNTED && body->phase != CHUNK_DATA)) {
			if (!take_framing_byte(body, bytes[used++]))
				return -EBADMSG;
			continue;
		}

		size_t piece = body->left < length - used ? body->left : length - used;
		if (content)
			buf_add(content, bytes + used, piece);
		used += piece;
		body->left -= piece;
		if (!body->left)
			body->phase = body->phase == BODY_COUNTED ? BODY_DONE : CHUNK_DATA_END;
	}
	return used;
}

char *http_query_value(const char *resource, const char *name)
{
	for (const char *at = strchrnul(resource, '?'); *at; at += strcspn(at, "&;")) {
		size_t length = strcspn(++at, "=&;");
		auto_free char *key = url_decode(at, length);

		if (strcasecmp(key, name) == 0 && at[length] == '=')
			return url_decode(at + length + 1, strcspn(at + length + 1, "&;"));
	}
	return NULL;
}
