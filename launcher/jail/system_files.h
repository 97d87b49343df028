/* Mounts the jail's own versions over system files such as /etc/hosts and the certificate bundle, for
 * mount_tree.c. */
#pragma once

#include "launcher/jail/jail.h"

/* The last step in building the tree below @root_fd, while the host's is still there. */
int system_files_add(const struct jail_plan *plan, int root_fd);
/* Of those, the files of the gate that are not in place. It needs nothing of the host. */
int system_files_add_network(const struct gate *gate, int root_fd);
