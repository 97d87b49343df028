/* Goes through all listed files while the review screen is idle, to count their added and removed lines and
 * to find the blocks that moved between them. A file that has not changed is not read again. */
#pragma once

#include "lib/base/hash.h"
#include "tools/show/outline.h"
#include "tools/text/moved.h"
#include "tools/tui/worker.h"

struct file_stats {
	uint64_t stamp;
	char *name;
	bool counted;
	size_t added;
	size_t removed;
	struct changed_lines lines;
	/* Whether @moved has been looked for. */
	bool has_moved;
	struct moved_blocks moved;
	unsigned listed_in;
	UT_hash_handle hh;
};

/* Start it as { worker }. */
struct diff_stats {
	struct screen_worker *worker;
	struct file_stats *table;
	/* One for each item of the outline; NULL for a folded folder. */
	struct file_stats **files;
	size_t count;
	size_t next;
	unsigned round;
	/* The round in which moved blocks were last looked for. */
	unsigned moved_in;
	/* Set when all files have been gone through; the caller clears it. */
	bool has_news;
};

struct line_counts {
	size_t added;
	size_t removed;
	/* False while some files are yet to be counted. */
	bool complete;
};

void diff_stats_begin(struct diff_stats *stats, const struct outline *outline);
/* Gives the idle worker its next few files. Returns false if all is done. */
bool diff_stats_step(struct diff_stats *stats, struct changes *changes, const struct outline *outline);
/* Only while the worker is idle. */
void diff_stats_free(struct diff_stats *stats);
/* Of the outline's items between the two indexes. */
struct line_counts diff_stats_sum(const struct diff_stats *stats, size_t first, size_t end);
