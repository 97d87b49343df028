/* Earlier versions of shared files. They are kept with the project and not in a session, so they outlast a
 * discard and are in no fork or export. */
#pragma once

#include "lib/base/buf.h"
#include "lib/session/project.h"

#define SHARED_VERSIONS_KEPT 8
#define SHARED_SIZE_LIMIT (4UL * 1024 * 1024)

/* Keeps what the host's @path holds now, unless it is missing, empty, over the limit or the latest kept. */
int shared_keep(const struct project *project, const char *path);
/* Adds the files that hold the kept versions of @path, newest first. Each is named by the time in nanoseconds
 * at which it was replaced. */
int shared_versions(const struct project *project, const char *path, struct strings *out);
