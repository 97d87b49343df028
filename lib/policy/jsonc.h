/* Text files as people save them: JSON with comments and trailing commas, in UTF-8 or UTF-16. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"

#define CONFIG_MAX_BYTES (1024UL * 1024)
#define CONFIG_MAX_DEPTH 32

/* Reads a file that messages call @name. A missing one is -ENOENT; every failure is described. */
int config_read(const char *path, const char *name, struct buf *out);
/* Appends @bytes as UTF-8 with no byte order mark and only "\n" between lines. */
void text_normalize(const struct buf *bytes, struct buf *out);

struct config_document {
	const char *name;
	json_t *object;
	/* Without comments, but with every line in its place. */
	struct buf text;
};

#define auto_document auto_with(document_free)

/* @bytes must hold one object, or nothing. @name must outlive the document. Failures name line and cause. */
int document_parse(const char *name, const struct buf *bytes, struct config_document *ret);
void document_free(struct config_document *document);
/* Puts the file and the line of @key before the description of @error, and returns -EINVAL. */
int document_fail(const struct config_document *document, const char *key, int error);
