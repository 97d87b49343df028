/* Makes and attaches single mounts for mount_tree.c, through the kernel's descriptor interface. A mount is
 * first made or copied, then attached below the jail's future root. A path in the jail never follows a
 * link, since earlier runs may have left any in /tmp. Nothing is ever setuid. */
#pragma once

#include <stdbool.h>
#include <sys/mount.h>

/* These return an unattached mount or -errno, and describe nothing. @options is "key=value,flag,...". */
int mount_new(const char *type, const char *options, unsigned attributes);
/* A copy of @path with all that is mounted below it; "" is @dir_fd itself. */
int mount_copy(int dir_fd, const char *path, unsigned attributes);
/* The folder @path under inodes of its own, so that its sockets and pipes lead nowhere. @empty_fd is an empty
 * folder. */
int mount_overlay(const char *path, int empty_fd, unsigned attributes);

/* Attaches @mount_fd at the jail's absolute @path, which is made if need be; a link there is itself covered.
 * Closes @mount_fd. If that is a -errno, or on failure, it describes that. */
int mount_attach(int root_fd, const char *path, int mount_fd);
/* Attaches a new tmpfs and returns a descriptor for it. */
int mount_tmpfs(int root_fd, const char *path, const char *options);
int mount_make_read_only(int mount_fd);

/* Opens the jail's @path with O_PATH, or gives -errno. */
int mount_find(int root_fd, const char *path);
/* Makes the link @path, unless something is there. */
int mount_link(int root_fd, const char *path, const char *target);
