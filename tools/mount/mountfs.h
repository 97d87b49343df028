/* The file system behind `cowl mount`. It is a client of the store like any verb, so the session can be run,
 * rolled back or applied meanwhile. One thread serves it. Paths from FUSE are relative to the project. */
#pragma once

#include <fuse.h>

#include "tools/changes/workspace.h"

/* A file that is open for writing. It is gathered here, and stored as one version when it is closed. */
struct spool {
	/* Absolute; NULL once the file has lost its name. */
	char *path;
	int fd;
	unsigned handles;
	bool changed;
	struct spool *next;
};

struct mountfs {
	struct workspace *workspace;
	struct spool *spools;
	/* When, on CLOCK_MONOTONIC, the view is to be opened again. */
	int64_t stale_at;
};

struct mountfs *mountfs_get(void);
/* The absolute path of @name and what is there. -ENOENT, with only @ret_path set, if that is nothing. */
int mountfs_find(const char *name, char **ret_path, const struct record **ret);
/* Whether the mount leaves @name out. */
bool mountfs_hides(const char *name);
struct spool *mountfs_spool_at(const char *path);
/* @result as the kernel takes it. */
int mountfs_reply(int result);

void mountfs_add_reading(struct fuse_operations *operations);
void mountfs_add_writing(struct fuse_operations *operations);
