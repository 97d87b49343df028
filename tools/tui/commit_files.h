/* Lists the files that each of the session's commits changes, and reads their versions, for the review
 * screen. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/git/tree.h"
#include "tools/text/hunks.h"

struct commit_file {
	struct oid commit;
	/* Absolute. @from is the old path of a renamed file, else NULL. */
	char *path;
	char *from;
	struct repo *repo;
	struct git_entry before;
	struct git_entry after;
};

/* Start it as { 0 }. It lasts as long as the change set. The files of one commit follow each other. */
struct commit_files {
	struct commit_file *items;
	size_t count;
};

/* Both describe failure. */
int commit_files_load(struct commit_files *files, struct changes *changes);
/* Puts the two texts into @diff, which starts as { 0 }. */
int commit_file_read(const struct commit_file *file, struct file_diff *diff);
void commit_files_free(struct commit_files *files);
/* Those of the commit @id, as a part of @files that is not to be freed. */
struct commit_files commit_files_of(const struct commit_files *files, const char *id);
