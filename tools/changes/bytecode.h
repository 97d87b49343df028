/* Keeps compiled Python from running in place of the source that was reviewed. Only compiling again could
 * tell whether the two agree. risks.c and apply call it. */
#pragma once

#include "tools/changes/changes.h"

/* Holds compiled Python that no ordinary import has left there. @bytes is the file, or NULL to have it read.
 */
void check_bytecode(struct changes *changes, struct change *change, const struct buf *bytes);
/* Once @change is on the host: if it is compiled Python that counts as up to date, sets its source's time
 * back by a second, so that Python compiles the source again. Dependency folders are left as they are. */
void outdate_bytecode(const struct change *change);
