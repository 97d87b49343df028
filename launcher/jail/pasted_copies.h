/* Copies pasted files into the folders that the jail has its own of, such as /tmp, where no rule could show
 * the host's. The jail's /tmp outlasts the run, so the session lists the copies, and the next run removes
 * them. */
#pragma once

#include "lib/policy/pasted.h"

/* Copies @file to @path below the jail's @root_fd. Does nothing if the daemon serves that place, and keeps a
 * file that the jail has made there. Describes failure. */
int pasted_copy_make(const struct session *session, int root_fd, const char *path,
		     const struct pasted_file *file);
/* For a session whose jail has not started yet. */
void pasted_copies_remove(const struct session *session);
