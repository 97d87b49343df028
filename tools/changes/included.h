#pragma once

#include "lib/base/strings.h"

/* Adds the absolute paths that the host's @file names after one of @keywords, as in "source ~/.aliases" or
 * "path = ../shared". Passes over comments, paths that depend on a variable other than HOME, and a file
 * that cannot be read. */
void find_included(const char *file, const struct strings *keywords, const char *home, struct strings *out);
