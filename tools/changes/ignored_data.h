/* Tells risks.c whether a change destroys data that git ignores, and so has no copy of. A build product
 * can be made again, but a local database cannot. */
#pragma once

#include "tools/changes/risk_rules.h"

/* Whether @change deletes or overwrites such data of the user's. */
bool wipes_ignored_data(struct changes *changes, const struct risk_rules *rules, const struct change *change);
