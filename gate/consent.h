/* Asking the user about a host that no rule covers. Connections to the same place share one question. */
#pragma once

#include "gate/owner.h"

/* False if nobody is listening, or too many questions are open. Otherwise @answered is called later. */
bool consent_seek(const char *host, int port, const struct socket_ends *ends,
		  void (*answered)(bool granted, void *context), void *context);
/* @answered will not be called for @context. */
void consent_withdraw(const void *context);
