/* Finds a repository and reads what its commits hold, without running git: for finding the project, and for
 * the check of secrets in lib/policy. */
#pragma once

#include "lib/git/objects.h"

#define PACKED_REFS_LIMIT (256UL * 1024 * 1024)

/* The first line of a small file, or NULL. */
char *git_read_line(const char *folder, const char *name);
/* The git directory of the work tree whose top is @folder; NULL if it is none. */
char *git_dir_of(const char *folder);
/* Where its objects and refs are: @git_dir itself, unless that is a linked worktree's. */
never_null char *git_common_dir_of(const char *git_dir);
/* Reads the id that the ref @name, such as "HEAD" or "refs/stash", leads to. */
int git_ref_read(const char *git_dir, const char *name, struct object_id *ret);
/* Appends the content that the file at the absolute @path has in HEAD of the nearest repository above it. */
int git_committed_text(const char *path, struct buf *out);

#define COMMIT_PARENTS_READ 3

struct commit_links {
	struct object_id tree;
	struct object_id parents[COMMIT_PARENTS_READ];
	size_t parent_count;
};

int git_commit_read(const char *common_dir, const struct object_id *id, struct commit_links *ret);

/* @before is NULL for a new file. Any result but 0 ends the walk, which returns it. */
typedef int changed_file_visitor(const char *path, const struct object_id *before,
				 const struct object_id *after, void *context);
/* Visits each file that the tree @after adds to @before, which may be NULL, or changes. Paths start with
 * @folder. */
int git_each_changed_file(const char *common_dir, const char *folder, const struct object_id *before,
			  const struct object_id *after, changed_file_visitor *visit, void *context);
