/* Records which files and hunks the user has marked on the review screen to apply or discard. It is kept
 * in the session's folder, for as long as a file stays as it was. */
#pragma once

#include "lib/base/hash.h"
#include "tools/apply/apply.h"
#include "tools/show/outline.h"

/* The values are the letters that the screen shows, and that the file keeps. */
enum decision {
	DECIDE_LEAVE = '-',
	DECIDE_APPLY = 'A',
	DECIDE_DISCARD = 'D',
	/* The hunks of a file, or the files of a folder, differ. */
	DECIDE_MIXED = '~',
};

struct mark {
	char *key;
	/* Tells the version that was decided on. */
	char *stamp;
	char decision;
	/* With DECIDE_MIXED, a decision for each hunk; else NULL. */
	char *hunks;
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
void marks_set_hunk(struct marks *marks, const struct item *item, size_t hunk, size_t count, char decision);
/* What the items between the two indexes have in common. */
char marks_decision(const struct marks *marks, const struct outline *outline, size_t first, size_t end);
/* A decision for each of the item's @count hunks. */
never_null char *marks_of_hunks(const struct marks *marks, const struct item *item, size_t count);

/* "apply", "discard" or "leave". */
const char *decision_name(char decision);
