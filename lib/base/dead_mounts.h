/* Keeps the start of a run from waiting for a share whose server is gone, into which a dotfile links. The
 * policy finds such mounts while it follows links, and later steps keep out of them. For one thread only. */
#pragma once

#include <stdbool.h>

/* Whether a network, FUSE or automounted file system is at @path and does not answer. Each is asked once, for
 * at most a second. */
bool mount_is_dead(const char *path);
/* Whether anything is mounted below @path. It asks no file system. */
bool folder_holds_mounts(const char *path);
/* Whether @path lies in, or leads by links into, a mount that has been found dead. With none, it costs
 * nothing. */
bool path_in_dead_mount(const char *path);
/* The same, but it asks the mounts on the way, except those that hold @needed. */
bool path_meets_dead_mount(const char *path, const char *needed);

/* Takes the paths that lead into a dead mount out of this process's variables, such as PATH. The mounts that
 * hold @home and @project are not asked, since no run can do without them. */
void environment_leave_dead_mounts(const char *home, const char *project);
