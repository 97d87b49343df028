/* Keeps the diffs that the review screen shows, with their colours, from one drawing and one reload to the
 * next. A small one is compared at once, and a large one by the worker. */
#pragma once

#include "tools/text/moved.h"
#include "tools/tui/syntax.h"
#include "tools/tui/worker.h"

struct shown_diff {
	/* Stands for the two texts and the way they are compared. */
	uint64_t key;
	char *name;
	/* While it is pending, nothing of the rest may be used. */
	bool pending;
	bool failed;
	/* Known to be neither a lock file nor generated, which takes long to ask for many files. */
	bool is_handwritten;
	struct file_diff diff;
	/* Within the file. */
	struct moved_blocks moved;
	/* The old text and the new one. */
	struct syntax_text sides[2];
	unsigned context;
	/* Where the user has split hunks, as file_diff_regroup() takes it. */
	bool *breaks;
	unsigned used_in;
	struct shown_diff *next;
};

/* Start it as { syntax, worker }. */
struct shown_diffs {
	struct highlighting *syntax;
	struct screen_worker *worker;
	/* The most recently added first. */
	struct shown_diff *list;
	unsigned round;
};

/* Starts a new document. What that does not ask for may be freed by shown_diffs_trim(). */
void shown_diffs_begin(struct shown_diffs *all);
void shown_diffs_trim(struct shown_diffs *all);
void shown_diffs_free(struct shown_diffs *all);

struct shown_diff *shown_diffs_find(struct shown_diffs *all, uint64_t key);
/* Takes over @texts, which has not been compared yet. */
struct shown_diff *shown_diffs_add(struct shown_diffs *all, uint64_t key, const char *name,
				   struct file_diff *texts);
/* Has the idle worker compare @shown, which is pending. */
void shown_diffs_compare(struct shown_diffs *all, struct shown_diff *shown);

void shown_diff_set_context(struct shown_diff *shown, unsigned context);
/* Splits the hunk wherever it has unchanged lines between changed ones. Returns whether it has any. */
bool shown_diff_split(struct shown_diff *shown, size_t hunk);
