/* Makes up names such as "amber-fox" for session.c, and tells `cowl gc` whether the user chose a name. */
#pragma once

#include "lib/base/alloc.h"

/* From the tenth @attempt on, it ends in a number. */
never_null char *made_up_name(unsigned attempt);
bool name_is_made_up(const char *name);
