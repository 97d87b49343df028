/* Opens changes in the user's git difftool, for `cowl diff --tool`. */
#pragma once

#include "tools/changes/changes.h"

/* The tool gets read-only copies of both sides, which are removed when it has ended. Describes failure. */
int difftool_run(struct changes *changes, const struct change *const *chosen, size_t count);
