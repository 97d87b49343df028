/* Reads and edits the index of a repository on the host, for apply, undo and sync. libgit2 reads neither a
 * split nor a sparse index, so git does the listing and the writing. */
#pragma once

#include "tools/git/tree.h"

struct staged {
	const char *path;
	struct git_entry entry;
	bool sparse;
	bool assumed_unchanged;
};

struct git_index {
	/* Sorted by bytes. */
	struct staged *items;
	size_t count;
	/* Whether it holds the stages of a conflict, which are not among the items. */
	bool unmerged;
	struct buf text;
};

#define auto_index auto_with(index_free)

/* Fills @index, which starts as { 0 }, from @file, or with NULL from the repository's own. */
int index_read(struct repo *repo, const char *file, struct git_index *index);
void index_free(struct git_index *index);
/* Never NULL; the entry's mode is 0 if the index lacks @path. */
const struct staged *index_find(const struct git_index *index, const char *path);

/* Writes, as the new file @to, the repository's index with @edits made. -EDECISION if an entry is no longer
 * what its edit has as @before. */
int index_write_edited(struct repo *repo, const struct entry_edits *edits, const char *to);
/* Adds the edits that take @index, the repository's own, to @tree. */
int index_compare(struct repo *repo, const struct git_index *index, const struct oid *tree,
		  struct entry_edits *out);
/* Marks conflicts in the index @file: replaces the entries for @names by the lines in @stages. */
int index_add_conflicts(struct repo *repo, const char *file, const struct strings *names,
			const struct buf *stages);
/* Records in the index @file the sizes and times of these files of the work tree @root, which are known to
 * match their entries, so that git need not read them. Runs no program. Returns whether it could. */
bool index_note_times(const char *file, const char *root, const struct strings *paths);
