/* Mounts all that the jail sees, following layout.h, for the jail's init. The caller is in the jail's pid
 * namespace and has all capabilities; it closes the descriptors that are left when it closes all others. */
#pragma once

#include "launcher/jail/jail.h"

struct mount_tree {
	/* Holds /dev, /proc, /run and /sys until the root is there. */
	int stage_fd;
	int tmp_fd;
	int var_tmp_fd;
};

/* Does all that needs no answer from the daemon, which is still starting. */
int mount_tree_prepare(const struct jail_plan *plan, struct mount_tree *ret);
/* Mounts everything on @root_fd, the unattached FUSE mount, and makes that the root, with the host's gone. */
int mount_tree_finish(const struct jail_plan *plan, struct mount_tree *tree, int root_fd);
