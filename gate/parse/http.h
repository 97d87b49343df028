/* Parses HTTP/1 for the rest of the gate: the head of a message, and where its body ends. Whatever two
 * servers might read differently is -EBADMSG. */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"

#define HTTP_LONGEST_HEAD (64 * 1024)
#define HTTP_MOST_FIELDS 256

struct http_field {
	const char *name;
	const char *value;
};

struct http_head {
	/* Method, target and version; or version, status and reason. */
	const char *start[3];
	struct http_field fields[HTTP_MOST_FIELDS];
	size_t count;
};

/* Moves @bytes to @text up to the end of a head, and returns how many that were, or -EMSGSIZE. */
ssize_t http_gather_head(struct buf *text, const char *bytes, size_t length, bool *ret_complete);
/* Splits a complete head in place. */
int http_parse_head(struct buf *text, struct http_head *ret);
/* Gives the field's value, or NULL. -EBADMSG if there are two. */
int http_find_field(const struct http_head *head, const char *name, const char **ret);
bool http_is_token(const char *text, size_t length);
/* A response's status, or -EBADMSG. */
int http_status(const struct http_head *head);

enum body_phase {
	BODY_DONE,
	BODY_COUNTED,
	BODY_UNTIL_CLOSE,
	CHUNK_SIZE_FIRST,
	CHUNK_SIZE,
	CHUNK_EXTENSION,
	CHUNK_DATA,
	CHUNK_DATA_END,
	TRAILER_START,
	TRAILER,
};

struct http_body {
	enum body_phase phase;
	uint64_t left;
	/* A CR was seen, and @phase starts after the LF. */
	bool needs_line_feed;
};

/* How the body after @head is framed. If the head does not say, it is @otherwise. */
int http_start_body(const struct http_head *head, enum body_phase otherwise, struct http_body *ret);
bool http_in_body(const struct http_body *body);
/* Returns how many of @bytes belong to the body. Its content goes to @content, unless that is NULL. */
ssize_t http_skip_body(struct http_body *body, const char *bytes, size_t length, struct buf *content);

/* The decoded value of @name, in any letter case, in the query of @resource. NULL if it has none. */
char *http_query_value(const char *resource, const char *name);
