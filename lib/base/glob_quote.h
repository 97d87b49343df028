/* Globs for paths on the host, whose folders may have any character in their names. */
#pragma once

#include "lib/base/alloc.h"
#include "lib/base/strings.h"

/* A glob that matches only the path @text. */
never_null char *glob_quote(const char *text);
/* Adds the paths that @folder, as it is, followed by the glob @pattern leads to. That may hold braces. */
void glob_below(const char *folder, const char *pattern, struct strings *out);
