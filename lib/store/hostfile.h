/* Describes and opens host files as the jail sees them: absent, without their tokens, or replaced by another
 * file. The daemon and the views of a session both go through this, so they agree. Safe in any thread. */
#pragma once

#include "lib/policy/paths.h"
#include "lib/session/session.h"
#include "lib/store/record.h"

/* Compiles the rules of the session's latest run. Gives NULL for a session that has never run. */
int host_load_rules(const struct session *session, struct paths **ret);

bool verdict_shows(const struct verdict *verdict);
/* Describes an empty file if a substitute is to be shown at @path, which the host lacks. */
bool host_stand_in(const struct paths *paths, const char *path, struct record *ret);
/* Changes @record, which describes the host's @path, into what @verdict lets the jail see of it. */
int host_apply_verdict(const char *path, const struct verdict *verdict, struct record *record);
/* The same, but it finds the verdict, by the file's name and content. */
int host_apply_rules(const struct paths *paths, const char *path, struct record *record, struct verdict *ret);
/* How the file that @record describes was scrubbed. */
enum scrub record_scrub(const struct record *record);
/* Describes what the jail sees of the host's @path; mode 0 if that is nothing. @paths may be NULL. */
#define host_describe(paths, path, ret) host_describe_with_verdict(paths, path, ret, &(struct verdict){ 0 })
int host_describe_with_verdict(const struct paths *paths, const char *path, struct record *ret,
			       struct verdict *ret_verdict);
/* Whether this name of a hard-linked file leads to the same node as its others. One that the session may not
 * write does not, or a write through another name would change it. Both arguments come from the above. */
bool host_name_joins_others(const struct record *record, const struct verdict *verdict);

/* Git never changes an object file, though it sets its times whenever it would have written it again. */
bool is_git_object(const char *path, mode_t mode);
/* Whether the host's file, which is now as @st says, has the bytes that it had as @record at @path. */
bool host_still_holds(const char *path, const struct record *record, const struct stat *st);
/* Opens the bytes of @record, a regular file at the host's @path. -ESTALE if another file is there now,
 * or, when @exact, if that one has been written since. */
int host_open(const char *path, const struct record *record, bool exact);
