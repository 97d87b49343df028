/* Gives the files and folders of an apply the extended attributes that the session set or removed. */
#include "lib/base/error.h"
#include "lib/store/xattrs.h"
#include "tools/transaction/staged_files.h"

/* Staging takes the attributes of the file that is replaced, so those of one that moved here are added. */
static int take_moved(struct swap *swap, struct store *store, const struct record *record)
{
	auto_json json_t *moved = xattrs_on_host(record->origin);
	auto_json json_t *changes = NULL;
	int r = xattrs_read(store, record, &changes);

	json_object_update(moved, changes);
	if (json_object_size(moved)) {
		swap->xattrs = take(moved);
		swap->mode_only = false;
	}
	return r;
}

int swap_take_xattrs(struct swap *swap, struct store *store, const struct record *record)
{
	if (S_ISREG(swap->old.mode) && S_ISREG(swap->new.mode) && record->origin &&
	    !streq(record->origin, swap->path) && !(record->flags & RECORD_DISGUISED))
		return take_moved(swap, store, record);
	if (!record->xattrs.length || (!S_ISREG(swap->new.mode) && !S_ISDIR(swap->new.mode)))
		return 0;
	if (!S_ISDIR(swap->old.mode) || !S_ISDIR(swap->new.mode)) {
		swap->mode_only = false;
		return xattrs_read(store, record, &swap->xattrs);
	}

	int r = xattrs_pending(store, record, swap->path, &swap->xattrs);
	if (r < 0)
		return r;

	auto_json json_t *old = xattrs_on_host(swap->path);
	auto_json json_t *new = json_copy(old);
	xattrs_overlay(new, swap->xattrs);
	swap->old_xattrs = xattrs_between(new, old);
	return 0;
}

int set_xattrs(const char *path, const json_t *changes, uint32_t mode)
{
	if (!json_object_size(changes))
		return 0;

	/* Setting one takes the right to write. */
	int r = mode & S_IWUSR ? 0 : set_mode(path, mode | S_IWUSR);
	if (r == 0)
		r = xattrs_apply(changes, path);
	if (r == -ENOTSUP) {
		static bool said;

		if (!said)
			notice("your disk has no extended attributes, so those of the session are left out");
		said = true;
		r = 0;
	}
	return mode & S_IWUSR ? r : set_mode(path, mode) ?: r;
}
