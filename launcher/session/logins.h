/* An agent's login is staged while it runs, so that the jail sees placeholders. As the run ends, services.c
 * has what the jail saved there put on the host, where it outlasts a discard like any shared file. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Call it once the jail is empty, while the daemon still runs. After a failure, or if the user would lose
 * their account by it, the file stays staged, and that is printed. */
void logins_save(struct session *session, const json_t *policy);
