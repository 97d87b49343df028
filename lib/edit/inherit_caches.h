/* A new session starts with the download caches of the project's last one, so nothing downloads twice. */
#pragma once

#include "lib/session/session.h"

/* Gives @fresh, which session_create() has just made and which is not current yet, what the last session
 * holds in @folders (absolute paths). The last session is the current one, else the latest discarded. Content
 * is shared, not copied. Without such a session, or if it stored nothing, no database is opened.
 * A failure leaves @fresh as it was, so the run can go on. */
int session_inherit_caches(struct session *fresh, const struct strings *folders);
