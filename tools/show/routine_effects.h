/* Tells what an agent does in every session, such as calling its model and writing its transcript, from what
 * the user should hear of. side_effects.c asks, for the summary of a run. */
#pragma once

#include "lib/base/json.h"
#include "lib/policy/paths.h"
#include "lib/store/journal.h"

/* Start it as { 0 }, for which nothing is routine. */
struct routine_effects {
	struct store *store;
	struct paths *paths;
	/* Globs of the hosts that cowl's own profile allows, and its "routine-hosts". */
	struct strings reached;
	struct strings refused;
};

int routine_effects_load(struct store *store, const json_t *policy, struct routine_effects *routine);
void routine_effects_free(struct routine_effects *routine);
bool is_routine_effect(const struct routine_effects *routine, const struct journal_entry *entry);
