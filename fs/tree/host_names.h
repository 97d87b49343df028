/* Tells lookup.c that a host folder lacks a name, without asking for that name. The host's kernel remembers
 * each name that was asked for in vain, and goes through them all whenever a watch is set on the folder. So a
 * session that made a million names in one folder would make every later run slow to start. */
#pragma once

#include "fs/tree/state.h"

/* Whether @folder, which is @path on the host, is sure to lack @name. Both may release the lock. */
bool host_folder_lacks(struct node *folder, const char *path, const char *name);
/* Counts a name that was asked for in vain. After many, it lists the folder. */
void host_folder_note_miss(struct node *folder, const char *path);
