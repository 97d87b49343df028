/* The index as git in the jail has it. It tells apply what that git would call uncommitted, whatever settings
 * the session has. The file is parsed here, and never given to git. Paths are relative to the work tree. */
#pragma once

#include "lib/git/index_file.h"
#include "tools/git/session_repo.h"
#include "tools/git/tree.h"

struct session_index {
	struct index_entries entries;
	/* When it was written. */
	int64_t time;
};

#define auto_session_index auto_with(session_index_free)

/* Fills @index, which starts as { 0 }. One that is missing or damaged is empty. */
void session_index_read(const struct git_files *files, enum repo_side side, const char *git_dir,
			struct session_index *index);
void session_index_free(struct session_index *index);

/* The entry for @name, the first if there is a conflict; or NULL. */
const struct index_entry *session_index_find(const struct session_index *index, const char *name);
/* Whether git does not look at the file @name: a sparse checkout leaves it out, or it is marked so. */
bool session_index_skips(const struct session_index *index, const char *name);
/* Whether git has compared the jail's @file at @name with @entry, found them alike, and trusts that still. */
bool session_index_vouches(const struct session_index *index, const char *name, const struct record *file,
			   const struct git_entry *entry);
