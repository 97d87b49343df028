/* Decides on a request that the inspector holds: a write to a forge, which the user is asked about, or a
 * request for an agent's tokens. connection.c calls it. */
#pragma once

#include "gate/dial.h"
#include "gate/owner.h"
#include "gate/relay.h"

struct held_decision;

/* Calls @done once, never before it returns, and then frees itself. By then the request was released, or has
 * a refusal, or was answered with the @status that is given. The arguments must last until then. */
struct held_decision *held_decide(struct relay *relay, const struct dial_request *target,
				  const struct socket_ends *ends, void (*done)(int status, void *context),
				  void *context);
/* @done is not called. */
void held_cancel(struct held_decision *decision);
