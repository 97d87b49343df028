/* `cowl requests`, for the table of verbs. */
#pragma once

#include "lib/base/verb.h"

extern const struct verb requests_verb;
