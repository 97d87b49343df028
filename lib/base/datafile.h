/* The lists that come with cowl, under data/. */
#pragma once

#include "lib/base/strings.h"

/* Adds the lines of the file @name, but for empty ones and those that start with '#'. Describes failure. */
int datafile_lines(const char *name, struct strings *out);
