/* Keeps agents' logins outside the jail. When an agent asks its maker for tokens, the gate asks in its place,
 * stores them in the host's file, and answers with placeholders. held.c hands it those requests. */
#pragma once

#include "gate/dial.h"
#include "gate/inspect.h"

/* Opens the logins of the message in gate_protocol.h, and adds their tokens to @secrets. Call it before the
 * gate has threads or is confined. Describes failure. */
int tokens_load(const json_t *setup, struct secrets *secrets);

struct token_exchange;

/* Reads the inspector's held request. NULL if it is to be refused, with the rule in @ret_refusal. */
struct token_exchange *token_exchange_new(const struct inspector *inspector, const char **ret_refusal);
/* Whether it would put a new login in the place of a key or login that works. That might be someone else's.
 */
bool token_exchange_replaces(const struct token_exchange *exchange);
/* Takes over @exchange, and later calls @done with the answer for the jail. It runs to its end even if the
 * jail does, since the server may already have withdrawn the old tokens. */
void token_exchange_start(struct token_exchange *exchange, const struct dial_request *target,
			  void (*done)(int status, const char *body, void *context), void *context);
/* Frees one that was not started. Of one that was, @done is not called. */
void token_exchange_drop(struct token_exchange *exchange);
/* Waits for those that have started. */
void tokens_finish(void);
