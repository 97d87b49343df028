/* What checking and repairing share. */
#pragma once

#include "lib/edit/edit.h"

/* Whether every stored byte of @record is there. */
bool record_is_whole(struct store *store, const struct record *record);
