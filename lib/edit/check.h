/* Finds and mends damage in a session's store, for `cowl doctor`. */
#pragma once

#include "lib/store/store.h"

/* Whether every stored byte of @record is there. */
bool record_is_whole(struct store *store, const struct record *record);

/* Adds one line for each fault; none means that the store is whole. Changes nothing, and works on a running
 * session. Fails only if it cannot tell, as with a newer format. */
int store_check(struct session *session, struct strings *faults);

/* Rebuilds a stopped session's database from every row that can still be read, keeping the damaged one beside
 * it. A file whose bytes are lost follows the host again; one that lost only its name is put into
 * cowl-recovered/ in the project. Adds one line for each thing it did. */
int store_repair(struct session *session, struct strings *notes);
