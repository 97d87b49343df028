/* Where the runs of `cowl run --detach` are found. launcher/session/detached.h says what they do there. */
#pragma once

#include "lib/session/session.h"

/* In the session's folder, and the endings of the names in it. */
#define DETACHED_FOLDER "detached"
#define DETACHED_SOCKET ".sock"
#define DETACHED_ENDING ".ended"

/* Whether one of them waits for `cowl attach`. Only for a running session, since a kill leaves the socket. */
bool session_has_detached_run(const struct session *session);
