/* Finds cowl's other programs and its data. All are found relative to the running program, so any prefix
 * works. */
#pragma once

#include "lib/base/alloc.h"

/* "cowl", "cowl-fs", "cowl-review" or "cowl-gate". */
never_null char *install_program(const char *name);
/* A file or folder that lies under data/ in the source tree. */
never_null char *install_data(const char *name);
