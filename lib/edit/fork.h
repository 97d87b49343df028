/* Copies a session within one state folder, for `cowl fork`. Content is shared through hard links, so either
 * side can be deleted without the other noticing. */
#pragma once

#include "lib/store/store.h"

/* Gives @fork, which session_create() has just made, the history, tree and policy that @parent has now. */
int store_fork(struct store *parent, struct session *fork);

/* Gives @to the content file @name of @from, under the same name. It is no error if it has that already. */
int store_share_content(const struct store *from, int to_content_fd, const char *name);
