/* Turns a path into a glob that matches only that path. */
#pragma once

#include "lib/base/alloc.h"

never_null char *glob_quote(const char *text);
