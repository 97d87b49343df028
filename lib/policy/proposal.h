/* Proposes a .cowl.json from what a project holds, for `cowl init`. data/project-signs says what is looked
 * for. The project may be a stranger's, so it supplies only port numbers and names for comments: never a
 * host, a path or a variable. */
#pragma once

#include "lib/base/buf.h"
#include "lib/session/project.h"

/* Appends the file's text, which is plain ASCII. Describes failure. */
int proposal_write(const struct project *project, struct buf *out);
