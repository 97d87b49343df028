/* A folder's entries as a whole, from the store and from the host, and the inotify watch on the host's side.
 */
#pragma once

#include <sys/inotify.h>

#include "fs/tree/state.h"

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)
#define FILE_EVENTS (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)
#define FOLDER_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF)

/* Reads the folder's stored entries, if they are not in memory. */
int folder_load(struct node *folder);
/* entry_set_node(), and for a folder also the flags that depend on where it lies. */
void node_place(struct node *node, struct entry *entry);
/* Whether anything of the session's own lies below it: 1, 0 or -errno. */
int folder_holds_something(struct node *folder);
void watch_open(struct tree *tree);

/* These may release the lock. */
/* Starts watching the host's side of @node, if that has not been tried. */
void folder_watch(struct node *node);
/* Adds the names that may be in @folder; tree_resolve() tells which are. */
int folder_names(struct node *folder, struct strings *out);
/* Brings record.nlink up to date. */
int folder_count_links(struct node *node);
