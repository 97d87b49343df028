#pragma once

#include "launcher/jail/jail.h"

/* Mounts everything on @root_fd, the unattached FUSE mount, and makes that the root, with the host's tree
 * gone. The caller is in the jail's pid namespace and has all capabilities. */
int tree_build(const struct jail_plan *plan, int root_fd);
