/* Messages suggest commands, as in "'cowl rollback 12' undoes this". Typed as they stand, those must act on
 * the session that the message is about, so hint(), notice() and paint() pass their formats through here. */
#pragma once

#include "lib/base/alloc.h"

/* From now on, the commands that take a session get "-s @session". */
void suggestions_pick(const char *session);
/* Returns a copy of @text, which must be cowl's own words, with that option in each quoted command. */
never_null char *suggestions_complete(const char *text);
