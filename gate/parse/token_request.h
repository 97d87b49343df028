/* The body of a request for OAuth tokens, in JSON or as a form. tokens.c reads it and writes it anew, so the
 * server sees no field that the gate did not. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/json.h"

/* Its fields, or NULL if it is malformed or names one twice. */
json_t *token_request_parse(const struct buf *body, bool is_form);
void token_request_write(json_t *fields, bool is_form, struct buf *out);
