/* Measures the disk space that the session takes, and holds some back so that a full disk still has room for
 * the journal. quota.c decides from these figures whether a change may go ahead. */
#pragma once

#include "fs/tree/state.h"

#define RESERVE_BYTES (16L * 1024 * 1024)

struct space {
	/* What the session took at the last count, when the store had added @added_then bytes. */
	int64_t counted;
	int64_t added_then;
	bool has_count;
	/* The disk's free bytes at the last look, and how many to hold back on a disk of its size. */
	int64_t available;
	int64_t reserve;
	/* What the store had added then, and how many changes have been admitted since. */
	int64_t added_at_look;
	unsigned changes_since_look;
	bool has_reserve;
	/* There is no room for the reserve, and no content is taken until there is. */
	bool full;

	/* Whether pruning might free something, and how many versions have ended since it last ran. */
	bool may_prune;
	int64_t versions_overwritten;
	int64_t versions_dropped;
	/* Whether there may be rows of deleted files to drop, and who knows the commands that must stay. */
	bool may_forget;
	running_lister *list_running;
	void *tracker;
	/* Copies of host files that no node has yet, which pruning must spare. */
	struct host_copy *copies;

	bool refused_by_disk;
	bool refused_by_limit;
	bool refused_to_keep_free;
	/* Writes from mappings that were refused, which their programs may never learn, and why the latest
	 * was. */
	int64_t lost_writes;
	char *lost_write;
};

void space_open(struct tree *tree);
void space_free(struct tree *tree);
/* Unless @exactly, it is the last count plus what has been added since. */
int64_t space_used(struct tree *tree, bool exactly);
/* How many bytes must go before @bytes more fit, on the disk and under --disk. */
int64_t space_shortfall(struct tree *tree, int64_t bytes);
/* How many bytes must go before @bytes more leave the disk as much room as the run keeps free. */
int64_t space_shortfall_of_free(struct tree *tree, int64_t bytes);
/* How many bytes of rows may wait in memory and still be sure of room on the disk; 0 if there is none. */
int64_t space_for_rows(struct tree *tree);
/* Looks at the disk again, and gives up the reserve if little else is left. */
void space_measure(struct tree *tree);
/* Notes that the disk is full if @result says so, and returns @result. */
int space_check(struct tree *tree, int result);
/* Holds the reserve from here on, if the disk has room for it. */
void space_take_reserve(struct tree *tree);
/* Gives the journal the space that was held back, if @error says that the disk is full and there is any. */
bool space_release_reserve(struct tree *tree, int error);
/* At the end of a run, leaves only what the verbs need. */
void space_shrink_reserve(struct tree *tree);
/* Notes that the last @bytes of @content are now only in history. */
void space_note_dropped(struct tree *tree, const struct content *content, int64_t bytes);
