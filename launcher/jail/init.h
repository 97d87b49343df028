/* The jail's pid 1, cowl-init. jail.c starts it; it builds the mounts, starts a leader for each command
 * and reaps orphans. */
#pragma once

#include "launcher/jail/jail.h"

/* The jail's pid 1. @root_fd is the unattached FUSE mount, and @wire_fd leads to the supervisor. */
_Noreturn void init_main(const struct jail_plan *plan, int root_fd, int wire_fd);
