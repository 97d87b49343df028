/* Corrects a change set by what the session's git knows, for changes.c, and stores the corrections in the
 * session, for apply and sync. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/changes/changes.h"

/* For changes_load(): corrects the set's differences. */
int changes_correct(struct changes *changes);
/* Makes the session hold what the set says about the work tree @root. Call it before that repository's HEAD
 * moves on, after which git could no longer tell. */
int changes_store_corrections(const struct changes *changes, struct edit *edit, const char *root);
