/* Where the files of two sessions differ, for `cowl diff --against`. */
#pragma once

#include "tools/changes/workspace.h"

/* Start it as { 0 }. It must not be moved. */
struct other_session {
	struct workspace workspace;
	struct differences held[2];
	/* The other session's side of each difference. */
	struct record *records;
};

void other_session_free(struct other_session *other);

/* Fills @ret with what leads from the session @name, as it is now, to @view of @workspace. Git directories
 * are left out. The result points into @other and @view. Describes failure. */
int differences_against(struct workspace *workspace, struct view *view, const char *name,
			struct other_session *other, struct differences *ret);
