/* Runs a command in a throwaway copy of a session at some point, for `cowl bisect` and `cowl apply --verify`.
 * The session and the host stay as they are. */
#pragma once

#include "lib/edit/edit.h"
#include "lib/session/throwaway.h"

/* Start it as { 0 }. */
struct trial {
	struct throwaway copy;
	struct store *store;
	/* For the caller's own changes to the copy. Records of the session serve in it too. */
	struct edit *edit;
	/* How many files could not go back to the point, since history no longer holds them. */
	size_t pruned;
};

#define auto_trial auto_with(trial_end)

int trial_begin(struct store *store, int64_t point, struct trial *trial);
/* Runs @words in @folder, or with NULL in the current one. The command gets no input, and prints to standard
 * error unless it @is_silent. Returns its exit status or -errno. Call it once. */
int trial_run(struct trial *trial, char *const *words, const char *folder, bool is_silent);
void trial_end(struct trial *trial);
