/* Fills the kernel's caches for one folder, by using it through the mount. Since these are ordinary calls,
 * the kernel orders them with the jail's writes and with invalidations, and nothing stale can stay behind.
 * For the threads of warmer.c, without the tree's lock. */
#pragma once

#include "fs/tree/tree.h"

struct warming {
	/* What files may yet be read, in bytes; or NULL to read none. It is counted down. */
	int64_t *budget;
	/* Unless NULL, gets the subfolders that are worth entering, in the order of the listing. */
	struct strings *subfolders;
	/* How many entries were listed, and how many files read. */
	size_t listed;
	size_t read;
};

/* Of one folder, no more entries than this are listed. */
#define WARMED_ENTRIES 22000

/* @fd is the folder at the jail's @path, newly opened. */
void warm_folder(struct tree *tree, int fd, const char *path, struct warming *warming);
