/* Enters the jail's namespaces and mounts FUSE and /proc: the steps that a machine may refuse. A run and
 * `cowl doctor` take the same ones, and each failure is described with its remedy. */
#pragma once

#include <stdbool.h>

/* Moves the caller into new namespaces, under its own ids and with all capabilities there. Its next child is
 * pid 1 of the new pid namespace. */
int namespaces_enter(bool with_network);

/* Returns a descriptor for /dev/fuse. */
int namespaces_open_fuse(void);
/* Opens /dev/fuse and makes a mount of it that is not attached anywhere yet. The kernel numbers the pids in
 * requests as the caller sees them, so call this before forking pid 1. */
int namespaces_mount_fuse(int *ret_device_fd, int *ret_mount_fd);

/* Returns an unattached /proc for the caller's pid namespace. */
int namespaces_mount_proc(void);
