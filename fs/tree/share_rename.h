/* Renames of which one side is shared with the host, for rename.c. See share.h. */
#pragma once

#include "fs/tree/state.h"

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
