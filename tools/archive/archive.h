/* Writes a session as one file and reads it back, for `cowl export` and `cowl import`. docs/history.md gives
 * the format. */
#pragma once

#include "lib/policy/paths.h"
#include "lib/store/store.h"

#define ARCHIVE_FORMAT 2

/* Writes the session as it is now to @out. Files that began as one that the session's rules or @usual_rules
 * keep from a jail go without their bytes; their paths are added to @withheld. */
int archive_export(struct session *session, const struct paths *usual_rules, FILE *out,
		   struct strings *withheld);

struct archive;

#define auto_archive auto_with(archive_close)

/* Reads the first line of @in, which is hostile and must outlive the result. Faults in it are -EBADMSG. */
int archive_open(FILE *in, struct archive **ret);
void archive_close(struct archive **archive);
/* What the session was called. It has not been checked to be a session's name. */
const char *archive_name(const struct archive *archive);
/* Reads the rest into @fresh, which session_create() has just made and whose policy is saved. After a failure
 * the session has no rows, and is to be destroyed. */
int archive_import(struct archive *archive, struct session *fresh);
