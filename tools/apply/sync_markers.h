/* "cowl sync --markers": leaves a conflict in the session the way git would, for the agent to settle there.
 */
#pragma once

#include "lib/edit/edit.h"
#include "tools/changes/workspace.h"
#include "tools/git/rebase.h"
#include "tools/git/tree.h"

/* Puts the session in the middle of @rebase, as "git rebase --autostash" would. The bases of its refs and
 * files stay, so that "git rebase --abort" leads back to where it was. @moves are made first. */
int put_rebase(struct edit *edit, const struct workspace *workspace, const struct session_repo *work,
	       const struct rebase *rebase, struct ref_moves *moves);

/* One repository's files with markers that no commit holds, as after a "git stash pop" that conflicts. */
struct unmerged_files {
	struct repo *repo;
	struct blobs *blobs;
	struct strings names;
	struct buf stages;
	struct buf objects;
};

/* Start it as { workspace }. */
struct unmerged {
	const struct workspace *workspace;
	struct unmerged_files *repos;
	size_t count;
};

/* Adds the file @path of the work tree @root. Its @sides are the base, the user's and the session's. */
int unmerged_add(struct unmerged *unmerged, const char *root, const char *path,
		 const struct record *const sides[3]);
/* Marks them in the session's indexes, so that no apply takes them before they are settled. */
int put_unmerged(struct edit *edit, const struct unmerged *unmerged);
void unmerged_free(struct unmerged *unmerged);
