/* The verbs that start, join, stop and examine jails. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb run_verb;
extern const struct verb shell_verb;
extern const struct verb stop_verb;
extern const struct verb doctor_verb;
