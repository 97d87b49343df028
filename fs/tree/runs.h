/* Follows the runs that share the jail, and says when one first changes the project, which makes it a turn
 * unless it marks its own. For batch.c, which turns the answers into rows. */
#pragma once

#include "lib/store/turn_rows.h"

/* Start it as { 0 }. */
struct runs {
	/* Those that go on, oldest first. */
	struct jail_run *items;
	size_t count;
	/* Ids count from 1. The second is that of the run which last asked for a turn, or 0. */
	uint32_t latest_id;
	uint32_t turn_holder;
	/* How many would still ask. */
	size_t waiting;
	/* The run of each command from @first_command on. */
	uint32_t *of_command;
	size_t command_count;
	int64_t first_command;
};

/* Takes @words over, and returns the run's id. */
uint32_t runs_add(struct runs *runs, struct strings *words, int64_t point);
/* Returns whether it held the latest turn. */
bool runs_remove(struct runs *runs, uint32_t id);
/* For each new command, in the order of their ids. */
void runs_note_command(struct runs *runs, const struct command *command);
/* Whether @entry makes its run ask for a turn. If so, fills in @ret, whose prompt the caller frees. */
bool runs_note_entry(struct runs *runs, const struct project *project, const struct journal_entry *entry,
		     struct run_event *ret);
void runs_free(struct runs *runs);
