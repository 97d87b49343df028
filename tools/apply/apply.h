/* Carrying out a change set: apply, discard, undo and sync. All describe their failures, print what they did
 * to standard output, and change nothing unless they succeed. -EDECISION asks for a choice. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/text/merge.h"

/* What settles a conflict. Lines that only one side changed are always kept. */
enum resolution {
	RESOLVE_NOTHING,
	RESOLVE_KEEP_MINE,
	RESOLVE_TAKE_SESSION,
	RESOLVE_MARKERS,
};

static inline enum merge_favor resolution_favor(enum resolution resolution)
{
	return resolution == RESOLVE_KEEP_MINE      ? MERGE_MINE
	       : resolution == RESOLVE_TAKE_SESSION ? MERGE_SESSION
						    : MERGE_MARKERS;
}

/* One chosen change. Folders need no pick: those around the chosen files follow. */
struct pick {
	struct change *change;
	/* If not NULL, only some hunks are meant. To apply: the old text with these hunks. To discard: the
	 * text that the session keeps. */
	const struct buf *partial;
	/* Overrides the request's. */
	enum resolution resolution;
	/* If not NULL, the user settled the conflict by hand, and this is what the file becomes. */
	const struct buf *settled;
	/* The user typed its very path. */
	bool named;
};

enum commit_style {
	/* The session's own commits if the picks cover their files, then one for the rest. */
	COMMIT_AS_MADE,
	COMMIT_SQUASH,
	COMMIT_NONE,
};

struct apply_request {
	const struct pick *picks;
	size_t pick_count;
	/* All of the project was asked for, so commits and refs come along even if no file changed. */
	bool whole_project;
	/* The same for the clones in its ignored folders. */
	bool with_ignored;
	/* NULL to have one written from the changes; with @edit_message the user's editor starts from it. */
	const char *message;
	bool edit_message;
	enum commit_style style;
	/* Commit to this new branch, and leave HEAD, the index and the tracked files alone. */
	const char *branch;
	enum resolution resolution;
	bool allow_risky;
	/* Whether held changes may be asked about at the terminal. */
	bool may_ask;
	bool dry_run;
	bool json;
	/* The repositories outside the project that were asked for as a whole, or NULL. */
	const struct strings *other_roots;
	/* Some paths of the project were ruled out, whether or not they are changes. */
	bool has_exclusions;
	/* What the session left uncommitted becomes a commit for each turn. */
	bool per_turn;
	/* A shell command that must succeed on the result. With NULL it is the configuration's, if any. */
	const char *verify;
	bool skips_verify;
};

/* Applies what the set's view showed, whatever the jail has written since. Takes the project's lock. The set
 * is out of date afterwards. */
int apply_changes(struct changes *changes, const struct apply_request *request);
/* Applies the whole project as it was at the point that @text names. @request has no picks. */
int apply_to_point(const struct workspace *workspace, const char *text, const struct apply_request *request);
int discard_changes(struct changes *changes, const struct pick *picks, size_t count);
/* The message that apply would write for these picks. */
never_null char *apply_default_message(const struct changes *changes, const struct pick *picks, size_t count);

/* Adds to @out, as git format-patch writes them, the commits that a plain apply would make in the project's
 * own repository if the host had not moved. Changes nothing. -ENOENT if there is no repository. */
int apply_as_patches(struct changes *changes, struct strings *out);

/* Forgets how to undo what was done before @time, and what concerns a session that is gone for good. The
 * caller holds the project's lock. */
int undo_expire(const struct project *project, int64_t time);
