/* For apply --per-turn: splits what the session left uncommitted into a commit for each turn. */
#pragma once

#include "tools/apply/plan.h"

struct turn_split {
	struct plan *plan;
	struct commit_plan *commit_plan;
	/* The tree to start from, and the one that the apply ends with. */
	struct oid start;
	struct oid end;
	/* Makes one commit of @edits. */
	int (*commit)(void *context, const struct entry_edits *edits, const char *message);
	void *context;
};

/* Replaces the edits in @rest by what is then still missing from the end, since no turn did it. */
int commit_turns(const struct turn_split *split, struct entry_edits *rest);
