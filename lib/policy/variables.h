/* The variables that rules may name: the environment's, and those in which cowl gives the names under which
 * agents keep a project's conversations. */
#pragma once

#include "lib/session/project.h"

/* NULL if it is not set, or empty. The caller frees it. */
char *variable_value(const struct project *project, const char *name);
