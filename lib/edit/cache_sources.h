/* Remembers whose downloads a session holds besides its own: those of the sessions that it inherited
 * caches from or was forked from, and theirs in turn. Discarding one of them must keep what it wrote from
 * every later session, by whatever way it would arrive. Fork, import and inherit_caches.c call it. */
#pragma once

#include "lib/session/session.h"

/* Records that @session holds what @source holds. With NULL, that it holds what nobody here can vouch for. */
int cache_sources_add(const struct session *session, const struct session *source);
/* Whether each of them is still among the project's sessions. */
bool cache_sources_remain(const struct session *session);
