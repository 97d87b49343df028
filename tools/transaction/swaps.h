/* Changing the host's files so that a kill at any moment loses nothing.
 *
 * 1. What is new is built completely in a staged file: a hidden name beside its target. A new folder is
 *    staged whole, under one such name.
 * 2. One rename exchanges staged file and target. Nothing is edited in place, and nothing is deleted.
 * 3. So the inode in a staged file tells whether its swap has happened, and swapping back undoes it.
 * 4. What was displaced moves to a folder of the project's state, where undo finds it.
 *
 * No link is followed. All calls describe their failures. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/strings.h"
#include "tools/git/version.h"

/* Tells whether a file is still the one that was seen or made. A mode of 0 means that nothing is there. */
struct file_state {
	uint32_t mode;
	int64_t ino;
	int64_t size;
	int64_t mtime;
	/* Of the content of a link, or of a file that is not too large; else 0. */
	uint64_t digest;
	/* Subvolumes repeat inode numbers. It is not recorded, since it can change at a boot; 0 matches any.
	 */
	int64_t dev;
};

enum swap_kind {
	SWAP_NOTHING,
	SWAP_EXCHANGE,
	/* It lies in a folder that is exchanged. */
	SWAP_INSIDE,
	SWAP_FILE_MODE,
	/* A folder that stays. It is made writable for the time being, and then gets its new mode. */
	SWAP_FOLDER_MODE,
};

struct swap {
	char *path;
	struct file_state old;
	/* All but the mode is known only once it is staged. */
	struct file_state new;
	enum swap_kind kind;
	/* The number of the swap whose staged file holds it. */
	size_t top;
	/* Changes of extended attributes, as in xattrs.h, or NULL. For a folder that stays, also the way
	 * back. */
	json_t *xattrs;
	json_t *old_xattrs;
	/* It is a mount point, and so the one kind of file that is written in place; see mounted_file.c. */
	bool in_place;

	/* The rest is for staging, and is not recorded. */
	struct version source;
	/* The content stays, and the file has no other name. */
	bool mode_only;
	/* It gets the present time, not its source's, so that make notices it. */
	bool touch;
};

struct swaps {
	/* Makes the names of the staged files unique. */
	const char *id;
	/* Once planned, in the order of path_compare(). */
	struct swap *items;
	size_t count;
};

/* @old is what the host had at @path before anything was decided about it. */
struct swap *swaps_add(struct swaps *swaps, const char *path, const struct record *old,
		       const struct version *source);
/* Adds the extended attributes that the session gave @record. */
int swap_take_xattrs(struct swap *swap, struct store *store, const struct record *record);
struct swap *swaps_find(const struct swaps *swaps, const char *path);
void swaps_free(struct swaps *swaps);

/* Decides the kinds. A folder that holds anything unlisted is not deleted, and is -EDECISION to replace. */
int swaps_plan(struct swaps *swaps);
int swaps_stage(struct swaps *swaps);
/* -EDECISION if the host's file is no longer the old one. */
int swaps_exchange(const struct swaps *swaps);
/* Moves or copies what was displaced into the folder @keep. */
int swaps_retire(const struct swaps *swaps, const char *keep);
/* Checks that the host has all that is new, and gives folders their modes. */
int swaps_verify(const struct swaps *swaps);
/* Has all of it on disk. */
int swaps_flush(const struct swaps *swaps);

/* These two may be repeated after a kill. */

/* Brings back all that was displaced. What the user has changed since stays, with the old one beside it. */
int swaps_reverse(const struct swaps *swaps, const char *keep);
/* Removes the staged files, and gives folders their new modes or their old ones. */
int swaps_clear(const struct swaps *swaps, bool new_modes);

/* Where @swap's old file lies below @keep. */
never_null char *swap_kept_path(const struct swaps *swaps, const struct swap *swap, const char *keep);
/* Whether the host's @path is as @state says, by its content if that is known: 1, 0 or -errno. */
int file_is_as(const char *path, const struct file_state *state);

/* Set by a signal handler; staging and exchanging then fail with -EINTR. */
extern volatile int swaps_interrupted;
