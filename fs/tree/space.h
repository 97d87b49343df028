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
	int64_t reserve;
	bool has_reserve;
	/* The reserve has been given up, and no more content is taken until it is back. */
	bool full;
	bool may_prune;
	bool refused;
};

void space_open(struct tree *tree);
/* Unless @exactly, it is the last count plus what has been added since. */
int64_t space_used(struct tree *tree, bool exactly);
/* How many bytes must go before @bytes more fit, on the disk and under --disk. */
int64_t space_shortfall(struct tree *tree, int64_t bytes);
/* Notes that the disk is full if @result says so, and returns @result. */
int space_check(struct tree *tree, int result);
/* Gives the journal the space that was held back, if @error says that the disk is full and there is any. */
bool space_release_reserve(struct tree *tree, int error);
/* Notes that @content is now only in history. */
void space_note_dropped(struct tree *tree, const struct content *content);
