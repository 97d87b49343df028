/* Joins the user's terminal to a detached run, for `cowl attach`. The bytes pass through the same relay and
 * escape filter as those of any run. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Relays for the run that is connected on @wire_fd, until it ends or the terminal is detached. @ret_last is
 * the run's last message, as detached.h has them, or NULL if the user has left. -EPIPE, not described, if the
 * run has gone without one. */
int attachment_relay(const struct session *session, int wire_fd, json_t **ret_last);
