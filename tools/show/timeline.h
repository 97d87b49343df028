/* Groups the journal into steps, for the review screen and the report: what each command did in one go,
 * and the checkpoints and other verbs between them. */
#pragma once

#include "lib/store/journal.h"
#include "tools/ui/terminal.h"

struct step {
	/* 0 for a verb's entry, or if the command is not known. */
	int64_t command;
	/* Its first and last entries. A command that only started others has those of its first child. */
	int64_t first;
	int64_t last;
	int64_t time;
	/* For a verb's entry, such as "checkpoint good"; else NULL. */
	char *label;
	bool is_checkpoint;
	int depth;
	size_t changes;
	size_t connections;
	size_t refusals;
};

/* Start it as { 0 }. */
struct timeline {
	struct commands commands;
	struct step *steps;
	size_t count;
};

/* Replaces the steps with those before the point @until. */
int timeline_load(struct timeline *timeline, struct store *store, int64_t until);
void timeline_free(struct timeline *timeline);

/* Its label, or its command cut to about @limit bytes. Not escaped. */
never_null char *step_title(const struct timeline *timeline, const struct step *step, size_t limit);
/* Visits up to @limit of the step's changes, and as many of its connections and refusals, passing over git's
 * own files. @ret_rest gets words for what it left out, or "". */
int step_each_entry(struct store *store, const struct step *step, size_t limit,
		    void (*visit)(const struct journal_entry *entry, void *context), void *context,
		    struct phrase *ret_rest);
