/* The verbs of cowl-review, by folder. Each list ends with NULL. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb *const show_verbs[];
extern const struct verb *const apply_verbs[];
extern const struct verb *const history_verbs[];
