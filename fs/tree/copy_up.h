/* Opens a host file's bytes for reading, and copies them into the store ahead of the file's first change. */
#pragma once

#include "fs/tree/base.h"

void host_copy_drop(struct host_copy *copy);
#define auto_host_copy auto_with(host_copy_drop)

/* Holds a descriptor for the bytes of @node, which are on the host. Unless they are needed only @once it is
 * cached, so that they outlast the host's name for them. May release the lock. */
int node_open_host(struct node *node, bool once, struct open_file **ret);
/* Copies the bytes if they are still on the host: always if @needed, else if they are worth having as a base.
 * May release the lock. */
int node_copy_up(struct node *node, bool needed, struct host_copy *ret);
/* Call it after reading from @fd. -ESTALE if the host has put a token into the file since it was as @checked
 * says: the watch that would hide it may come too late, and never comes for a file that is only held open.
 * May unlock the tree. */
int node_recheck_content(struct node *node, int fd, const struct host_id *checked);
