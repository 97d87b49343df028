/* "cowl sync --markers": leaves a conflict in the session the way git would, for the agent to settle there.
 */
#pragma once

#include "lib/edit/edit.h"
#include "tools/changes/workspace.h"
#include "tools/git/rebase.h"
#include "tools/git/tree.h"

/* Puts the session in the middle of @rebase, as "git rebase --autostash" would. The bases of its refs and
 * files stay, so that "git rebase --abort" leads back to where it was. @moves are made first. */
int put_rebase(struct edit *edit, const struct workspace *workspace, const struct work *work,
	       const struct rebase *rebase, struct ref_moves *moves);

/* Files with markers that no commit holds, as after a "git stash pop" that conflicts. Start it as { 0 }. */
struct unmerged_files {
	struct strings names;
	struct buf stages;
	struct buf blobs;
};

/* Adds the file @name, whose @sides are the base, the user's and the session's. */
int unmerged_add(struct unmerged_files *files, struct repo *repo, struct store *store, const char *name,
		 const struct record *const sides[3]);
/* Marks them in the session's index, so that no apply takes them before they are settled. */
int put_unmerged(struct edit *edit, struct repo *repo, struct store *store,
		 const struct unmerged_files *files);
void unmerged_files_free(struct unmerged_files *files);
