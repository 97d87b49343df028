/* The names of sessions that the user has not named, such as "amber-fox". */
#pragma once

#include "lib/base/alloc.h"

/* From the tenth @attempt on, it ends in a number. */
never_null char *made_up_name(unsigned attempt);
bool name_is_made_up(const char *name);
