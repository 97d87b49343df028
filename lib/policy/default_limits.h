/* The limits of a run that is given none, for the launcher and for judging what a project may set. */
#pragma once

#include <stdint.h>

int64_t machine_memory(void);
/* For the keys "memory" and "pids"; the others have none, and give 0. */
int64_t default_limit(const char *key);
