/* Reads, writes and signs commits, lists what one changed, and tests ancestry, for apply, sync and the
 * summary. */
#pragma once

#include "tools/git/tree.h"

struct commit {
	struct oid tree;
	struct oid *parents;
	size_t parent_count;
	/* "Name <address> SECONDS ZONE"; in a commit to be made, NULL stands for the user, now. */
	char *author;
	char *encoding;
	char *message;
};

#define auto_commit auto_with(commit_free)

/* Fills @commit, which starts as { 0 }. */
int commit_read(struct repo *repo, const struct oid *id, struct commit *commit);
void commit_free(struct commit *commit);
/* The tree of the commit @id; both may be unset. */
int commit_tree(struct repo *repo, const struct oid *id, struct oid *ret);
/* Unset if it has none. */
const struct oid *commit_first_parent(const struct commit *commit);
/* Adds to the empty @out what @commit changes against its first parent. */
int commit_edits(struct repo *repo, const struct commit *commit, struct entry_edits *out);
never_null char *commit_subject(const char *message);

/* Adds GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL and GIT_AUTHOR_DATE as "NAME=VALUE", for a commit's @author. */
void commit_author_variables(const char *author, struct strings *out);
/* Makes it with the user as its committer. */
int commit_write(struct repo *repo, const struct commit *commit, bool sign, struct oid *ret);
/* Whether the host's settings ask for signed commits. */
bool commits_are_signed(const struct repo *repo);

/* Whether @ancestor is @id or comes before it: 1, 0 or -errno. An unset name comes before all. */
int commit_descends(struct repo *repo, const struct oid *id, const struct oid *ancestor);

enum patch_form {
	/* The changes alone, against the first parent. */
	PATCH_PLAIN,
	PATCH_BINARY,
	/* Binary files as text. */
	PATCH_TEXT,
	PATCH_STAT,
	/* As git format-patch writes it. */
	PATCH_MAIL,
};

/* Appends it. No text conversion or outside diff program is run. */
int commit_patch(struct repo *repo, const struct oid *id, enum patch_form form, struct buf *out);
