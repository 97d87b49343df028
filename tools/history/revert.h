/* What revert_turn.c needs of revert.c. */
#pragma once

#include "tools/history/rewind.h"

/* One attempt at rewind_turn(), which leaves as they are the paths for which @stays says so. */
int revert_turn_sparing(struct store *store, const struct turn *turn,
			bool (*stays)(const char *path, void *context), void *context,
			struct rewind_result *result);
