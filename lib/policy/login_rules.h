/* Turns a profile's rule that shares an agent's login into rules that keep its tokens outside the jail. */
#pragma once

#include "lib/base/json.h"

/* A step of building @policy, once all layers are in it. Each such login gets an entry under "login". */
void settle_logins(json_t *policy);
