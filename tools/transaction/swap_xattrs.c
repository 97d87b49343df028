/* Gives the files and folders of an apply the extended attributes that the session set or removed. */
#include "lib/base/error.h"
#include "lib/store/xattrs.h"
#include "tools/transaction/staged_files.h"

int swap_take_xattrs(struct swap *swap, struct store *store, const struct record *record)
{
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
