/* Turns files into git's blobs and back, through the host's filters and line-ending rules. For all that
 * compares a file with a commit, or commits one. */
#pragma once

#include "tools/git/tree.h"
#include "tools/git/version.h"

struct blobs;

#define auto_blobs auto_with(blobs_close)

/* Goes by the host's attributes. Paths are relative to the work tree. */
never_null struct blobs *blobs_open(struct repo *repo);
void blobs_close(struct blobs **variable);

/* Has @version stand in for the .gitattributes file at @path. Call it before the others. */
int blobs_replace_attributes(struct blobs *blobs, const char *path, const struct version *version);
/* Looks up the attributes of many paths at once, which blobs_store() would do one by one. */
int blobs_prepare(struct blobs *blobs, const struct strings *paths);
/* Stores @version, of the file at @path that git knows as @known. Whatever git cannot hold, such as a folder,
 * gives a mode of 0. */
int blobs_store(struct blobs *blobs, const char *path, const struct version *version,
		const struct git_entry *known, struct git_entry *ret);
int blobs_store_record(struct blobs *blobs, const char *path, struct store *store,
		       const struct record *record, const struct git_entry *known, struct git_entry *ret);
/* The reverse: writes @entry as a checkout of @path would, into a file that lasts as long as the repo. It
 * gets the permissions of the mode @like if those fit. Release the record with record_free(). */
int blobs_check_out(struct blobs *blobs, const char *path, const struct git_entry *entry, mode_t like,
		    struct record *ret);
