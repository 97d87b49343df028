/* What a session did beyond its own files, which no discard takes back; and what it was refused. The summary
 * and the HTML report show it. */
#pragma once

#include "lib/base/json.h"
#include "lib/store/journal.h"

/* Start it as { 0 }. Each list is in the order of first occurrence, has no repeats and is not escaped. */
struct side_effects {
	struct strings hosts;
	/* Paths as users see them. */
	struct strings shared;
	/* Paths and hosts. */
	struct strings refused;
	/* The options of `run` that would lift those refusals, but none that opens a secret. */
	struct strings options;
	/* Places that the command missed and that hold no secret. They are not among the refusals. */
	struct strings absent;
	/* "LINK -> TARGET", for links that lead out of the jail. */
	struct strings links;
	/* The words after `cowl allow` that would show both. */
	struct strings to_allow;
	/* Whether the agent wrote its shared transcripts, which are not among the shared paths. */
	bool has_conversations;
};

/* From the journal entry @since on. Without the run's @policy, every path is among the refusals and nothing
 * is offered for it. With it, what the run's agent does in every session is left out. */
int side_effects_collect(struct store *store, int64_t since, const json_t *policy,
			 struct side_effects *effects);
void side_effects_free(struct side_effects *effects);
