/* An agent's login is staged while it runs, so that the jail sees placeholders. As the run ends, services.c
 * has what the jail saved there put on the host, where it outlasts a discard like any shared file. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Call it once the jail is empty, while the daemon still runs. A failure is printed, and the file stays
 * staged. */
void logins_save(struct session *session, const json_t *policy);
