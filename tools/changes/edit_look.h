/* Looks at a session with an edit's steps so far, for apply, sync, rollback and the mount. */
#pragma once

#include "lib/edit/edit.h"

static inline int edit_stat(struct edit *edit, const char *path, const struct record **ret)
{
	struct view *view = NULL;

	*ret = &no_record;
	return edit_view(edit, &view) ?: view_stat(view, path, ret);
}
