/* A session's refs in a repository that keeps them in reftables, which only git can read and write. Git gets
 * a copy of the tables, in a git directory that holds nothing else of the session's. */
#pragma once

#include "tools/git/session_repo.h"

/* Where one set of tables is seen. A linked worktree has a second set in its own git directory, for HEAD. */
struct table_source {
	const struct git_files *files;
	enum repo_side side;
	const char *git_dir;
};

bool session_repo_has_reftables(const struct session_repo *work);
/* Fills @refs, which starts as { 0 }, with HEAD, unchecked, the refs, and names such as CHERRY_PICK_HEAD. */
int reftables_read(const struct session_repo *work, enum repo_side side, struct refs *refs);
/* Appends the log of the ref @name as a repository without reftables would hold it. */
int reftables_read_log(const struct session_repo *work, enum repo_side side, const char *name,
		       struct buf *out);
/* Makes those of @moves that belong in @source in a copy of it, and gives the folder of the resulting tables,
 * which lasts until the next call. A stash that is moved gets all the entries that the session's has. */
int reftables_edit(const struct session_repo *work, const struct table_source *source,
		   const struct ref_moves *moves, char **ret_folder);
