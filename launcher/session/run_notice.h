/* Tells the daemon when a run begins and ends, so that one which marks no turn becomes a turn itself. For
 * `cowl run` and its kin. A failure costs only that turn, and so is none. */
#pragma once

#include "lib/session/session.h"

/* Returns the run's id, or 0. */
int64_t announce_run(const struct session *session, char *const *words);
/* Only needed if the session goes on. */
void announce_run_end(const struct session *session, int64_t run);
