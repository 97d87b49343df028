/* Some agents take hooks only from their folder in the home. Before such an agent starts, the run calls this
 * to show the jail the links of the profile's "hook-links". They are no change, so no apply takes them. */
#pragma once

#include "lib/base/json.h"
#include "lib/session/session.h"

/* Leaves alone a path at which the jail sees something already. A failure is only a warning. */
void hook_links_add(struct session *session, const json_t *policy);
