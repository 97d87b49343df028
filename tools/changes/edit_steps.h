/* Short sequences of the calls in lib/edit/edit.h, which apply, sync, undo, rollback and the mount share. */
#pragma once

#include "lib/edit/edit.h"
#include "tools/git/version.h"

/* Begins an edit that leaves no entry in the journal. */
static inline int edit_begin_unlisted(struct store *store, struct edit **ret)
{
	int r = edit_begin(store, ret);

	if (r == 0)
		edit_unlisted(*ret);
	return r;
}

/* These two look at the session with the edit's steps so far. */
static inline int edit_stat(struct edit *edit, const char *path, const struct record **ret)
{
	struct view *view = NULL;

	*ret = &no_record;
	return edit_view(edit, &view) ?: view_stat(view, path, ret);
}

static inline int edit_list(struct edit *edit, const char *path, struct strings *out)
{
	struct view *view = NULL;

	return edit_view(edit, &view) ?: view_list(view, path, out);
}

/* Gives a record of @version, storing its bytes if they were put together. */
static inline int edit_store_version(struct edit *edit, const struct version *version, struct record *ret)
{
	if (version->bytes)
		return edit_store_bytes(edit, buf_text(version->bytes), version->bytes->length, version->mode,
					ret);
	*ret = *version->record;
	ret->mode = version->mode;
	return 0;
}

static inline int edit_put_version(struct edit *edit, const char *path, const struct version *version)
{
	struct record record;

	return edit_store_version(edit, version, &record) ?: edit_put(edit, path, &record);
}
