/* Writes files and refs into a session's git directory, for sync, apply and undo. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/session_repo.h"

/* Shows @text, or the bytes of the host's file @source, as @folder/@name. */
int put_text(struct edit *edit, const char *folder, const char *name, const char *text);
int put_file(struct edit *edit, const char *folder, const char *name, const char *source, mode_t mode);
/* Makes @text the base of @path, with these RECORD_ @flags. */
int put_base_text(struct edit *edit, const char *path, const char *text, uint32_t flags);
/* Packs what @revisions reach in the quarantine into the session's objects. */
int put_objects(struct edit *edit, struct repo *repo, const struct buf *revisions);
/* Makes @moves in a repository that is frozen as the host has it now. They may name ORIG_HEAD and its like.
 */
int put_refs(struct edit *edit, const struct session_repo *work, const struct ref_moves *moves);
/* With reftables, where one ref has no base of its own: makes the refs of @side, after @moves, the base. */
int put_base_tables(struct edit *edit, const struct session_repo *work, enum repo_side side,
		    const struct ref_moves *moves);
int put_tie(struct edit *edit, const struct project *project, const struct tie *tie);
