/* A folder that the session has moved shows the host's entries at its old path, in every view. For those who
 * return to a point before the apply of such a move. */
#pragma once

#include <unistd.h>

#include "lib/store/record.h"

/* Whether @record, at @path, is a moved folder whose old path the host no longer has. */
static inline bool folder_lacks_origin(const struct record *record, const char *path)
{
	return S_ISDIR(record->mode) && record->flags & RECORD_ON_HOST && !streq(record->origin, path) &&
	       access(record->origin, F_OK) < 0;
}
