/* Decides whether a change conflicts with what the host has now, and merges the two if not. Status and the
 * review show the result, and apply and sync carry it out. */
#pragma once

#include "tools/changes/changes.h"
#include "tools/git/version.h"
#include "tools/text/merge.h"

/* Start it as { 0 }. It points into itself, so it must not be moved. */
struct judgement {
	enum host_state state;
	/* For HOST_CONFLICT and HOST_WITHHELD. */
	char *reason;
	/* The conflict is in some lines only, and the favor has settled those in @result. */
	bool in_lines;
	/* It is withheld only because the home left the user's file out. Naming it makes that a conflict. */
	bool is_stand_in;
	/* What the change's path becomes; a mixed file is without its tokens. For a conflict that is not in
	 * lines, it is what the path becomes if the session wins. */
	struct version result;

	/* The host's files at the change's path and at the old path of a rename. */
	struct record at_path;
	struct record at_from;
	struct buf text;
};

#define auto_judgement auto_with(judgement_free)

/* How the host's file is scrubbed for a session that saw it as @base. */
enum scrub host_file_scrub(const struct workspace *workspace, const char *path, const struct record *base);

/* All of these describe their failures. */

/* @instead, if not NULL, is the text to take for the session's. */
int change_judge(struct changes *changes, const struct change *change, const struct buf *instead,
		 enum merge_favor favor, struct judgement *judgement);
void judgement_free(struct judgement *judgement);

/* The half of change_inspect() that sets host and conflict_reason. */
int compare_with_host(struct changes *changes, struct change *change);
/* Appends the text that the verdict gives the change's path. Returns MERGE_CONFLICTS if that holds markers,
 * and MERGE_IMPOSSIBLE if there is none. */
int change_merge(struct changes *changes, const struct change *change, enum merge_favor favor,
		 struct buf *out);
/* Appends the host's side of that merge. Fails, describing nothing, if it is no text that may be shown. */
int change_read_host(struct changes *changes, const struct change *change, struct buf *out);
