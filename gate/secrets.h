/* The values behind the jail's placeholders: into requests on the way out, and out of answers that echo them.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/policy/hosts.h"

struct secret {
	char *placeholder;
	char *value;
	struct host_pattern host;
};

struct secrets {
	/* One for each host of each secret. */
	struct secret *items;
	size_t count;
	/* The headers that carry keys, besides Authorization. */
	struct strings headers;
};

/* From the message that protocol.h gives, and this process's environment. Describes failure. */
int secrets_load(const json_t *setup, struct secrets *ret);
void secrets_free(struct secrets *secrets);
bool secrets_cover(const struct secrets *secrets, const char *host, int port);

/* Appends the @value of the header @name, with real values if it is a header for keys and they are @host's.
 */
void secrets_fill_in(const struct secrets *secrets, const char *host, int port, const char *name,
		     const char *value, struct buf *out);
/* Overwrites the values in a piece of an answer with stars. @tail, kept from piece to piece, lets it hide the
 * rest of a value whose start has already gone by. */
void secrets_mask(const struct secrets *secrets, struct buf *tail, char *bytes, size_t length);

/* Appends "Basic " and @login in base64. */
void basic_encode(const char *login, struct buf *out);
