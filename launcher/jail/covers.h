/* Files of the mirrored system that the jail must see otherwise, or not at all. */
#pragma once

#include "launcher/jail/jail.h"

/* The last step in building the tree below @root_fd, while the host's is still there. */
int covers_add(const struct jail_plan *plan, int root_fd);
