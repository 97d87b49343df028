/* A new session starts with the download caches of the project's current one, so nothing downloads twice. The
 * launcher calls this before the session's first run. */
#pragma once

#include "lib/session/session.h"

/* Gives @fresh, which session_create() has just made and which is not current yet, what the current session
 * holds in @folders (absolute paths). Content is shared, not copied. It gives nothing if a discarded session
 * may have written any of that, and then opens no database. A failure leaves @fresh empty, so the run can go
 * on. */
int session_inherit_caches(struct session *fresh, const struct strings *folders);
