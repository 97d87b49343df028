/* Shared files, such as an agent's login. They never have an id: each change goes to the host at once and is
 * journaled, and what a change would destroy is kept outside the session first. Every call here releases
 * the lock while it is at the host, so inotify may report its change before it has updated the tree. */
#pragma once

#include "fs/tree/state.h"

int share_make(struct node *parent, const char *name, mode_t mode, int64_t command, struct node **ret);
int share_remove(struct node *parent, const char *name, struct node *node, int64_t command);

struct share_move {
	struct node *node;
	struct node *parent;
	const char *name;
	struct node *new_parent;
	const char *new_name;
	/* What has the new name now, or NULL. */
	struct node *old;
	int64_t command;
};

/* Either side may be the shared one. */
int share_rename(const struct share_move *move, bool to_shared);
int share_write(struct node *node, const void *bytes, size_t length, off_t offset, int64_t command);
int share_truncate(struct node *node, off_t size, int64_t command);
int share_set_attributes(struct node *node, const struct attributes *attributes, int64_t command);
int share_sync(struct node *node);
