/* Asks git which files it takes for renamed between two trees, so that an edit can follow its file. Paths are
 * relative to the work tree. */
#pragma once

#include "tools/git/repo.h"

/* Between two trees or commits, looked for at the first question. */
struct renames {
	struct repo *repo;
	struct oid before;
	struct oid after;
	/* Git's listing. */
	struct buf text;
	bool loaded;
};

#define auto_renames auto_with(renames_free)

void renames_free(struct renames *renames);
/* Gives the new path of @path, which lives as long as @renames, or NULL. */
int renames_follow(struct renames *renames, const char *path, const char **ret);

/* Gives where the host's latest commit to remove @path took it, or NULL. */
int rename_on_host(struct repo *repo, const char *head, const char *path, char **ret);
