/* Lists the versions that one file went through in a session, under whatever names it had, for
 * line_origins.c.
 */
#pragma once

#include "lib/store/turns.h"
#include "lib/store/view.h"

struct file_version {
	/* Mode 0 if the file was gone. */
	const struct record *record;
	/* What made it, with no texts but the path, and "" for any rule. Its number is 0 for what the user
	 * had or did on the host. */
	struct journal_entry entry;
};

struct file_versions {
	/* Newest first. The first is the file as it is now. */
	struct file_version *items;
	size_t count;
	/* Owners of the records and the paths. */
	struct view *view;
	struct strings paths;
	int pin_fd;
};

#define FILE_VERSIONS_INIT                                                                                   \
	{                                                                                                    \
		.pin_fd = -EBADF                                                                             \
	}

/* Fills @versions, which starts as FILE_VERSIONS_INIT, for the absolute @path at the point @now. */
int file_versions_load(struct store *store, const char *path, int64_t now, struct file_versions *versions);
void file_versions_free(struct file_versions *versions);
