/* A linked worktree or a submodule keeps its git directory outside the project, where no other clone looks.
 * For a plain clone, import joins that directory and the one it shares with other worktrees into ".git". */
#pragma once

#include "lib/store/rows.h"

struct outer_git {
	/* The worktree's own git directory and the shared one, which may be the same; and their nodes. */
	const char *own;
	const char *shared;
	int64_t own_node;
	int64_t shared_node;
};

/* Where @path lies in the plain git directory @git_dir; NULL if it has no place there. */
char *outer_git_translate(const struct outer_git *git, const char *git_dir, const char *path);
/* Does the same to the entries, once all are in @store. The result has yet to be checked. */
int outer_git_bring_in(const struct outer_git *git, struct store *store);
