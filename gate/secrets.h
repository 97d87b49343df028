/* The values behind the jail's placeholders: request.c puts them into requests on the way out, and they are
 * taken out of answers that echo them. At a model's hosts, any other credential is refused. */
#pragma once

#include "gate/parse/http.h"
#include "lib/policy/hosts.h"

#define RULE_FOREIGN_CREDENTIAL "someone else's credential"

struct login;

struct secret {
	char *placeholder;
	char *value;
	struct host_pattern host;
	/* Set for a token of an agent's login. Its placeholder ends a word that the value replaces whole, and
	 * the value changes: this gives the present one, which the caller frees, or NULL. */
	char *(*fetch)(struct login *login, const char *name);
	struct login *login;
	const char *token_name;
};

struct secrets {
	/* One for each host of each secret. */
	struct secret *items;
	size_t count;
	/* The headers that carry keys, besides Authorization. */
	struct strings headers;
	struct host_pattern *model_hosts;
	size_t model_host_count;
	/* Keys that the user handed to the jail itself, or that the agent's settings hold, which count as the
	 * session's own. */
	struct strings passed_keys;
	/* Where the model's hosts give out tokens. */
	struct strings token_paths;
};

/* From the message that gate_protocol.h gives, and this process's environment. Describes failure. */
int secrets_load(const json_t *setup, struct secrets *ret);
/* Adds the keys in the agent's settings. That may take a while, so it is apart from the rest. */
void secrets_learn_keys(const json_t *setup, struct secrets *secrets);
/* Whether the gate must end TLS for @host, to put in a secret or to refuse someone else's. */
bool secrets_cover(const struct secrets *secrets, const char *host, int port);
/* Whether @host is a model's. */
bool secrets_guard(const struct secrets *secrets, const char *host, int port);
/* Whether the session has a key for a model, other than a login's token. */
bool secrets_have_model_key(const struct secrets *secrets);
/* Whether @head, or the query of its @resource, carries a credential that is not the session's own. */
bool secrets_find_foreign(const struct secrets *secrets, const struct http_head *head, const char *resource);

/* Appends the line of @field, with real values if it is a header for keys and they are @host's. */
void secrets_write_field(const struct secrets *secrets, const char *host, int port,
			 const struct http_field *field, struct buf *out);
/* Adds those of @host's values that @out lacks. */
void secrets_list_values(const struct secrets *secrets, const char *host, int port, struct strings *out);
/* Overwrites @values in a piece of an answer with stars. @tail, kept from piece to piece, lets it hide the
 * rest of a value whose start has already gone by. */
void secrets_mask(const struct strings *values, struct buf *tail, char *bytes, size_t length);
