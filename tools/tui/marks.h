/* Records which files and lines the user has marked on the review screen to apply or discard. It is kept
 * in the session's folder, for as long as a file stays as it was. */
#pragma once

#include "lib/base/hash.h"
#include "tools/apply/apply.h"
#include "tools/show/outline.h"

/* The values are the letters that the screen shows, and that the file keeps. A string of them has one for
 * each added or removed line of a diff, or a single one for all. */
enum decision {
	DECIDE_LEAVE = '-',
	DECIDE_APPLY = 'A',
	DECIDE_DISCARD = 'D',
	/* The lines of a file, or the files of a folder, differ. */
	DECIDE_MIXED = '~',
};

struct mark {
	char *key;
	/* Tells the version that was decided on. */
	char *stamp;
	char decision;
	/* With DECIDE_MIXED, one of these two is set: the decisions on the lines of the pending change, or an
	 * object with those on the file's diff in some commits, by their ids. */
	char *lines;
	json_t *commits;
	/* With @commits: the decision on the other commits, and on what is not committed. */
	char rest;
	/* @lines is as a session of format 1 has it, with one decision for each hunk. marks_prune() converts
	 * it. */
	bool by_hunk;
	/* How a conflict is settled: by a rule, or with a text. */
	enum resolution resolution;
	bool has_text;
	struct buf text;
	UT_hash_handle hh;
};

/* Start it as { changes }. */
struct marks {
	struct changes *changes;
	struct mark *table;
	/* The last of the session's commits, if they are to be applied; else NULL. */
	char *commits;
};

/* A missing or damaged file gives no marks. */
void marks_load(struct marks *marks, const struct session *session);
int marks_save(const struct marks *marks);
void marks_free(struct marks *marks);
/* Drops the marks of what has changed since, and counts those that are still pending. */
size_t marks_prune(struct marks *marks, const struct outline *outline, bool is_narrowed);

/* NULL if it has none. */
struct mark *marks_find(const struct marks *marks, const struct item *item);
/* Decides on a whole item, forgetting how its conflict was settled unless it is to be applied. */
struct mark *marks_set(struct marks *marks, const struct item *item, char decision);
/* Decides on the lines of the item's diff in @commit, or with NULL on those of its pending change. Either
 * forgets what was decided in the other way. */
void marks_set_lines(struct marks *marks, const struct item *item, const char *commit, const char *lines);
/* What the items between the two indexes have in common. */
char marks_decision(const struct marks *marks, const struct outline *outline, size_t first, size_t end);

/* These take NULL for no mark. */

/* The decisions on the diff in @commit, or with NULL on the pending change; "~" if they were made in the
 * other way. */
const char *mark_lines(const struct mark *mark, const char *commit);
/* Whether any part has @decision. */
bool mark_has(const struct mark *mark, char decision);

/* The decision on one line. */
char decision_at(const char *lines, size_t ordinal);
/* What the lines between two ordinals have in common. An @end past the last is fine. */
char decision_between(const char *lines, size_t first, size_t end);
/* "apply", "discard", "leave" or "in part". */
const char *decision_name(char decision);
