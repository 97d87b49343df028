/* Asks the user about a connection or a request, for connection.c and held.c, without holding up the gate.
 * Connections to the same host share one question. */
#pragma once

#include "gate/owner.h"
#include "lib/ask/ask.h"

/* False if a host has nobody listening, or too many questions are open. Otherwise @answered is called later.
 */
bool consent_seek(const struct question *question, const struct socket_ends *ends,
		  void (*answered)(bool granted, void *context), void *context);
/* @answered will not be called for @context. */
void consent_withdraw(const void *context);
