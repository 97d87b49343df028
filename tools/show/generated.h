/* Tells lock files and generated code from what people write, for the review screen and the report, which
 * start with such a diff closed. */
#pragma once

#include "tools/changes/changes.h"

/* "lock file", "generated" or NULL, by data/generated, by the file's first lines, and by the attribute
 * linguist-generated as the host has it. Always NULL for a change that is risky or conflicts. */
const char *change_generated(struct changes *changes, const struct change *change);
