/* Changes a session from outside the jail: for verbs such as rollback and apply, the start and end of a run,
 * and the daemon when it freezes git. An edit makes this process the session's one writer: it takes the lock
 * of a stopped session, or has a running daemon hold the jail's requests and catch up afterwards. An edit is
 * one transaction, and history keeps all that it replaces. Paths are absolute. */
#pragma once

#include "lib/store/journal.h"
#include "lib/store/view.h"

struct edit;

/* An edit that goes out of scope uncommitted is undone. */
#define auto_edit auto_with(edit_end)

int edit_begin(struct store *store, struct edit **ret);
/* Makes all steps so far durable. The edit stays the writer, and can go on, until edit_end(). */
int edit_commit(struct edit *edit);
void edit_end(struct edit **variable);

/* Adds a journal entry, giving it the next number and the time. The steps that follow belong to it, so
 * one must come first. Returns its number or -errno. */
int64_t edit_journal(struct edit *edit, const struct journal_entry *entry);
/* Instead of that, for steps that change nothing the jail sees: a number with no entry. */
void edit_unlisted(struct edit *edit);
/* The session as it is now, with the steps so far. Records from it stay valid and show their own moment. */
int edit_view(struct edit *edit, struct view **ret);

/* Makes the session's other files independent of the host's @path and all below it, by keeping the bytes of
 * what was moved away from there. Changes nothing that the jail sees. Call it before changing the host. */
int edit_detach(struct edit *edit, const char *path);
/* Drops the session's change at @path, which then follows the host. For a folder this concerns the folder
 * alone: changes below it stay, and keep it in being. */
int edit_follow_host(struct edit *edit, const char *path);
/* The same for @path and all below it. This also ends the freeze of a git directory. */
int edit_follow_host_below(struct edit *edit, const char *path);
/* Makes the host's present @path the base, and leaves what the jail sees there as it is. */
int edit_rebase(struct edit *edit, const char *path);
/* The same, but a path at which the session has nothing of its own counts as deleted. */
int edit_set_base_to_host(struct edit *edit, const char *path);
/* Makes @record, from any view of this session or from edit_store_*(), the base of @path; mode 0 for none.
 * If the session has nothing of its own at @path, it then counts as having deleted it. */
int edit_set_base(struct edit *edit, const char *path, const struct record *record);
/* Shows @record at @path, making folders above as needed. A folder is made empty, or keeps its entries if one
 * is there; anything else becomes a file of its own, never a hard link. The host's file becomes the base if
 * the path had been following it. */
int edit_put(struct edit *edit, const char *path, const struct record *record);
/* Deletes @path and all below it from what the jail sees. */
int edit_remove(struct edit *edit, const char *path);
/* Shows the file or link @record at @path, or with mode 0 nothing, and makes that the base too. So the path
 * no longer follows the host, yet is no change. Missing folders above are pinned as well. */
int edit_pin(struct edit *edit, const char *path, const struct record *record);

/* Keeps the host's folder @path in being, as no change, whatever the host does. Its entries still show. */
int edit_pin_folder(struct edit *edit, const char *path);

enum unpin {
	UNPIN_ALL,
	/* Only where the host has the pinned version again. */
	UNPIN_IDLE,
};

/* Lets what is still as it was pinned, below @root, follow the host again. */
int edit_unpin(struct edit *edit, const char *root, enum unpin which);
/* Adds the paths below @root that are still as they were pinned, each before its folder. */
int view_pinned(struct view *view, const char *root, struct strings *out);
/* Freezes a git directory as the daemon does at the session's first commit. */
int edit_freeze_git(struct edit *edit, const char *git_dir);

/* Store bytes, or all of the regular file @fd, and describe them as a regular file with the permissions of
 * @mode, made now. For a link, just fill in a record's mode and target. */
int edit_store_bytes(struct edit *edit, const void *bytes, size_t length, mode_t mode, struct record *ret);
int edit_store_file(struct edit *edit, int fd, mode_t mode, struct record *ret);
/* The same for a temporary file or link, or nothing, that stands for a version of the host's @origin. */
int edit_store_stand_in(struct edit *edit, const struct record *record, const char *origin,
			struct record *ret);

/* Makes the session as it is now its starting point. Only for one that has never run. */
int edit_forget_history(struct edit *edit);
/* Returns the whole tree to @point. Counts the files whose bytes had been pruned, which stay as they are. */
int edit_rollback(struct edit *edit, int64_t point, size_t *ret_pruned);
/* Takes back the steps of the journal entry @seq, but for paths that the session has changed since. */
int edit_take_back(struct edit *edit, int64_t seq);
