/* Notices when the user moves the HEAD of a repository, by a commit or a checkout. The jail must then go on
 * seeing the tree that its own HEAD describes. That takes git, which the daemon may not run, so it has the
 * supervisor start cowl-review (see tools/apply/own_tree.h), and holds the jail's git until that is done. */
#pragma once

#include <sys/inotify.h>

#include "fs/tree/state.h"

void host_head_open(struct tree *tree);
void host_head_close(struct tree *tree);
/* Whether the session has its own HEAD, index and refs in @git_dir. */
bool git_is_frozen(struct tree *tree, const char *git_dir);
/* After a lease since @point: has the next git look again if a verb has let paths follow the host. */
void host_head_note_lease(struct tree *tree, int64_t point);

/* Both may release the lock. Only the project's repository is watched; others are looked at when git runs. */
void host_head_note_event(struct tree *tree, const struct inotify_event *event);
/* Call it before the jail's git takes its lock on the index, after which it reads the work tree. */
void host_head_await(struct tree *tree, const char *git_dir);
