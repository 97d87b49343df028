/* The process that `cowl acp` puts between the editor and the agent. It passes on what acp_messages.h lets
 * through, and marks each prompt as a turn of the session. */
#pragma once

#include "lib/session/session.h"

/* Forks it with the caller's standard input and output, which from then on lead to it. Returns its pid. */
pid_t acp_relay_start(const struct session *session);
/* For when the agent has ended. Returns once the editor has its last messages. */
void acp_relay_finish(pid_t relay);
