/* Looks into, compares, edits and merges git's trees in memory, so that commits can be made again with no
 * checkout. Paths are relative to the work tree. As in git, a commit may stand for its tree, and an unset
 * name stands for the empty tree. */
#pragma once

#include "tools/git/repo.h"
#include "tools/text/merge.h"

#define MODE_TREE 0040000
#define MODE_FILE 0100644
#define MODE_PROGRAM 0100755
#define MODE_LINK 0120000
#define MODE_SUBMODULE 0160000

/* A file, link or submodule. A mode of 0 means that nothing is there. */
struct git_entry {
	uint32_t mode;
	struct oid id;
};

static inline bool entry_equal(const struct git_entry *a, const struct git_entry *b)
{
	return a->mode == b->mode && (!a->mode || oid_equal(&a->id, &b->id));
}

extern const struct git_entry no_entry;

struct entry_edit {
	char *path;
	struct git_entry before;
	struct git_entry after;
	/* In an index: the entry is to be marked skip-worktree. */
	bool sparse;
};

struct entry_edits {
	struct entry_edit *items;
	size_t count;
};

#define auto_entry_edits auto_with(entry_edits_free)

struct entry_edit *entry_edits_add(struct entry_edits *edits, const char *path,
				   const struct git_entry *before, const struct git_entry *after);
/* Puts them in the order of path_compare(), which entry_edits_find() and tree_edit() need. */
void entry_edits_sort(struct entry_edits *edits);
const struct entry_edit *entry_edits_find(const struct entry_edits *edits, const char *path);
/* Drops those whose two sides are alike. */
void entry_edits_drop_idle(struct entry_edits *edits);
void entry_edits_free(struct entry_edits *edits);

/* The mode that git gives a file or a link; 0 for anything else. */
uint32_t entry_mode_of(uint32_t mode);
/* Appends the bytes of a file or a link, and nothing for a mode of 0. */
int entry_read(struct repo *repo, const struct git_entry *entry, struct buf *out);
/* Git refuses names that some file system would take for .git, and a link as .gitmodules. */
bool git_allows_path(const char *path, uint32_t mode);

int tree_lookup_any(struct repo *repo, const struct oid *tree, const char *path, struct git_entry *ret);
/* The same, where a folder counts as nothing. */
int tree_lookup(struct repo *repo, const struct oid *tree, const char *path, struct git_entry *ret);
/* Adds what differs to the empty @out, sorted. */
int tree_compare(struct repo *repo, const struct oid *before, const struct oid *after,
		 struct entry_edits *out);
/* Writes @tree with each edit's @after. -EDECISION if that puts a file and a folder in one place. */
int tree_edit(struct repo *repo, const struct oid *tree, const struct entry_edits *edits, struct oid *ret);
void trees_forget(struct repo *repo);

/* Merges two edits of the file @name as its "merge" attribute says; otherwise like entry_merge(). */
int entry_merge_at(struct repo *repo, const char *name, const struct git_entry *base,
		   const struct git_entry *mine, const struct git_entry *session, enum merge_favor favor,
		   struct git_entry *ret);
/* Merges three ways. Returns 0, 1 for a conflict, which only MERGE_MARKERS leaves, or -errno. */
int entry_merge(struct repo *repo, const struct git_entry *base, const struct git_entry *mine,
		const struct git_entry *session, enum merge_favor favor, struct git_entry *ret);
