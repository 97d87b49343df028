/* The steps of swaps.h that change the user's files: exchanging staged files and targets, and going back. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/transaction/staged_files.h"
#include "tools/ui/terminal.h"

/* Up to here, flushing each file costs less than flushing the file system. */
#define FEW_FILES 32

static bool exists(int folder, const char *name, struct stat *ret)
{
	return fstatat(folder, name, ret, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_folder(int folder, const char *name)
{
	struct stat st;

	return exists(folder, name, &st) && S_ISDIR(st.st_mode);
}

/* In these, @at is at the folder that holds both names. */

static int move_by_entries(const struct cursor *at, const char *from, const char *to)
{
	auto_free char *source = path_join(at->folder, from);
	auto_free char *target = path_join(at->folder, to);

	return move_folder(source, target);
}

static int move_to_free_name(const struct cursor *at, const char *from, const char *to)
{
	int r = or_errno(renameat2(at->fd, from, at->fd, to, RENAME_NOREPLACE));
	struct stat st;

	if (r != -EINVAL && !(r == -EXDEV && is_folder(at->fd, from)))
		return r;
	if (exists(at->fd, to, &st))
		return -EEXIST;
	if (r == -EINVAL)
		r = or_errno(renameat(at->fd, from, at->fd, to));
	return r == -EXDEV && is_folder(at->fd, from) ? move_by_entries(at, from, to) : r;
}

/* Moves @name to @staged_file, by way of a third name if that takes several steps. */
static int withdraw(const struct cursor *at, const char *staged_file, const char *name)
{
	auto_free char *aside = xformat("%s~", staged_file);

	if (!is_folder(at->fd, name))
		return move_to_free_name(at, name, staged_file);
	return move_to_free_name(at, name, aside) ?: move_to_free_name(at, aside, staged_file);
}

/* NFS and others cannot exchange, nor can an overlay exchange a lower folder. There the target goes by way of
 * a third name, as a link if it is a file, so that it is never missing. */
static int exchange(const struct cursor *at, const char *staged_file, const char *name)
{
	auto_free char *aside = xformat("%s~", staged_file);
	int r = or_errno(renameat2(at->fd, staged_file, at->fd, name, RENAME_EXCHANGE));

	if (r != -EINVAL && r != -EXDEV)
		return r;
	if (!is_folder(at->fd, staged_file) && linkat(at->fd, name, at->fd, aside, 0) == 0)
		r = or_errno(renameat(at->fd, staged_file, at->fd, name));
	else
		r = move_to_free_name(at, name, aside) ?: move_to_free_name(at, staged_file, name);
	return r < 0 ? r : move_to_free_name(at, aside, staged_file);
}

/* Sorts out the third name that a failure or a kill has left. */
static int mend_exchange(const struct cursor *at, const char *staged_file, const char *name)
{
	auto_free char *aside = xformat("%s~", staged_file);
	struct stat st;

	if (!exists(at->fd, aside, &st))
		return 0;
	if (S_ISDIR(st.st_mode) && is_folder(at->fd, name))
		return move_by_entries(at, aside, name);
	if (S_ISDIR(st.st_mode) && is_folder(at->fd, staged_file))
		return move_by_entries(at, aside, staged_file);
	if (!exists(at->fd, staged_file, &st))
		return move_to_free_name(at, aside, staged_file);
	if (!exists(at->fd, name, &st))
		return move_to_free_name(at, aside, name);
	return or_errno(unlinkat(at->fd, aside, 0));
}

/* Whether the old side of the swap @top, in its staged file, or its new side, in place, is as recorded: 1, 0,
 * -errno. */
static int is_intact(const struct swaps *swaps, size_t top, bool new_side)
{
	for (size_t i = top, end = swaps_end_of(swaps, top); i < end; i++) {
		const struct swap *swap = &swaps->items[i];
		const struct file_state *state = new_side ? &swap->new : &swap->old;
		auto_free char *path = new_side ? xstrdup(swap->path) : staged_path(swaps, swap);
		auto_free char *unlisted = NULL;
		struct stat st;

		if (!state->mode)
			continue;
		int r = stat_without_links(path, &st);
		if (r == 0 && S_ISDIR(st.st_mode))
			r = find_unlisted(swaps, swap, path, &unlisted);
		/* Nobody has changed what nobody can get at. */
		if (r == -EACCES)
			continue;
		if (r < 0 || unlisted || !state_matches(state, &st))
			return r == -ENOENT || r == -ENOTDIR || r == -ELOOP ? 0 : r;
	}
	return 1;
}

static int changed_meanwhile(const struct swap *swap)
{
	int r = fail(-EDECISION, "'%s' changed while cowl was at work", swap->path);

	hint("nothing was changed; try again");
	return r;
}

static int change_file_mode(int folder, const struct swap *swap, const struct file_state *from, uint32_t mode)
{
	struct stat st;

	if (!exists(folder, path_name(swap->path), &st) || !state_matches(from, &st))
		return -EEXIST;
	return set_mode(swap->path, mode);
}

static int carry_out(const struct swaps *swaps, const struct swap *swap, const struct cursor *at)
{
	const struct staged_name staged_file = staged_name(swaps, swap->top);
	const char *name = path_name(swap->path);
	int r;

	if (swap->kind == SWAP_FILE_MODE)
		return change_file_mode(at->fd, swap, &swap->old, swap->new.mode);
	if (swap->in_place)
		return mounted_write(swaps, swap, at->fd);
	if (!swap->old.mode)
		return move_to_free_name(at, staged_file.text, name);
	r = swap->new.mode ? exchange(at, staged_file.text, name) : withdraw(at, staged_file.text, name);
	if (r < 0)
		return r;
	/* Looking afterwards leaves no moment in which a save could slip through. */
	r = is_intact(swaps, swap->top, false);
	return r == 0 ? -EEXIST : r < 0 ? r : 0;
}

int swaps_exchange(const struct swaps *swaps)
{
	auto_progress struct progress progress = { "Putting files in place", swaps->count };
	auto_cursor struct cursor cursor = CURSOR;

	for (size_t i = 0; i < swaps->count; i++) {
		const struct swap *swap = &swaps->items[i];

		progress_advance(&progress, 1);
		if (swaps_interrupted)
			return fail(-EINTR, "interrupted");
		if (swap->kind != SWAP_EXCHANGE && swap->kind != SWAP_FILE_MODE)
			continue;

		int folder = cursor_beside(&cursor, swap->path);
		int r = folder < 0 ? folder : carry_out(swaps, swap, &cursor);
		if (r == -EEXIST || r == -ENOENT || r == -ELOOP || r == -ENOTDIR)
			return changed_meanwhile(swap);
		if (r < 0)
			return fail_errno(r, "cannot replace '%s'", swap->path);
	}
	return 0;
}

static int copy_old(const struct swaps *swaps, size_t top, const char *keep)
{
	auto_cursor struct cursor cursor = CURSOR;
	int r = 0;

	for (size_t i = top, end = swaps_end_of(swaps, top); r == 0 && i < end; i++) {
		auto_with(record_free) struct record old = { 0 };
		auto_free char *from = staged_path(swaps, &swaps->items[i]);
		auto_free char *to = swap_kept_path(swaps, &swaps->items[i], keep);

		r = record_from_host(from, &old);
		if (r == 0 && old.mode)
			r = make_from(&cursor, to, &(struct version){ old.mode, .record = &old }, from,
				      false);
	}
	return r;
}

int swaps_retire(const struct swaps *swaps, const char *keep)
{
	auto_close int keep_fd = or_errno(open(keep, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	auto_cursor struct cursor cursor = CURSOR;
	bool copied = false;
	int r = keep_fd < 0 ? keep_fd : 0;

	for (size_t i = 0; r == 0 && i < swaps->count; i++) {
		const struct swap *swap = &swaps->items[i];
		auto_free char *name = xformat("%zu", i);

		if (swap->kind != SWAP_EXCHANGE || !swap->old.mode)
			continue;
		r = or_errno(renameat(cursor_beside(&cursor, swap->path), staged_name(swaps, i).text, keep_fd,
				      name));
		/* Another file system, or a read-only folder, which cannot change its parent. */
		if (r == -EXDEV || r == -EACCES) {
			r = copy_old(swaps, i, keep);
			copied = true;
		}
	}
	if (r == 0)
		r = or_errno(copied ? syncfs(keep_fd) : fsync(keep_fd));
	return r < 0 ? fail_errno(r, "cannot keep the old files in '%s'", keep) : 0;
}

/* The deepest first, since a folder's mode may bar the way to those below. */
static int set_folder_modes(const struct swaps *swaps, bool new_modes)
{
	for (size_t i = swaps->count; i-- > 0;) {
		const struct swap *swap = &swaps->items[i];
		uint32_t mode = new_modes ? swap->new.mode : swap->old.mode;
		struct stat st;
		/* move_folder() opens a read-only folder for a moment, in which a kill may come. */
		const bool may_be_opened = !new_modes && S_ISDIR(mode) && (mode & S_IRWXU) != S_IRWXU;

		if ((swap->kind != SWAP_FOLDER_MODE && !may_be_opened) ||
		    stat_without_links(swap->path, &st) < 0 || !S_ISDIR(st.st_mode))
			continue;
		int r = set_xattrs(swap->path, new_modes ? swap->xattrs : swap->old_xattrs, st.st_mode);
		if (r == 0 && st.st_mode != mode)
			r = set_mode(swap->path, mode);
		if (r < 0)
			return fail_errno(r, "cannot set the attributes of '%s'", swap->path);
	}
	return 0;
}

int swaps_verify(const struct swaps *swaps)
{
	auto_cursor struct cursor cursor = CURSOR;
	struct stat st;

	for (size_t i = 0; i < swaps->count; i++) {
		const struct swap *swap = &swaps->items[i];

		if (swap->kind == SWAP_EXCHANGE && swap->new.mode && !swap->in_place &&
		    (!exists(cursor_beside(&cursor, swap->path), path_name(swap->path), &st) ||
		     !state_matches(&swap->new, &st)))
			return changed_meanwhile(swap);
	}
	return set_folder_modes(swaps, true);
}

static int flush(const char *path, bool whole_system, dev_t *flushed)
{
	struct stat st;

	if (stat_without_links(path, &st) < 0 || (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)) ||
	    (whole_system && st.st_dev == *flushed))
		return 0;

	auto_close int fd = open_without_links(path, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return fd == -EACCES ? 0 : fd;
	*flushed = st.st_dev;
	return (whole_system ? syncfs(fd) : fsync(fd)) < 0 && errno != EINVAL ? last_error() : 0;
}

int swaps_flush(const struct swaps *swaps)
{
	bool many = swaps->count > FEW_FILES;
	auto_free char *last_folder = xstrdup("");
	dev_t flushed = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && !many && i < swaps->count; i++) {
		auto_free char *staged_file = staged_path(swaps, &swaps->items[i]);

		r = flush(staged_file, false, &flushed);
	}
	for (size_t i = 0; r == 0 && i < swaps->count; i++) {
		auto_free char *folder = path_parent(swaps->items[i].path);

		if (swaps->items[i].kind != SWAP_EXCHANGE || streq(folder, last_folder))
			continue;
		r = flush(folder, many, &flushed);
		free(last_folder);
		last_folder = take(folder);
	}
	return r < 0 ? fail_errno(r, "cannot write the files to disk") : 0;
}

static int leave_beside(const struct swaps *swaps, const struct swap *swap, const struct cursor *at)
{
	const struct staged_name staged_file = staged_name(swaps, swap->top);
	auto_free char *name = xformat("%.200s.before-%s", path_name(swap->path), staged_file.text + 1);
	int r = move_to_free_name(at, staged_file.text, name);

	if (r == 0)
		notice("'%s' has changed since, and stays as it is; what was there before is beside it, as "
		       "'%s'",
		       swap->path, name);
	return r;
}

/* Brings the old file back into its staged file. Returns whether the swap has happened, or -errno. */
static int has_happened(const struct swaps *swaps, const struct swap *swap, const struct cursor *at,
			const char *keep)
{
	const struct staged_name staged_file = staged_name(swaps, swap->top);
	auto_free char *kept = swap_kept_path(swaps, swap, keep);
	int r = mend_exchange(at, staged_file.text, path_name(swap->path));
	struct stat st;

	if (r == 0)
		r = or_errno(fstatat(at->fd, staged_file.text, &st, AT_SYMLINK_NOFOLLOW));
	if (r == 0)
		return !state_is_file(&swap->new, &st);
	if (r != -ENOENT || !swap->old.mode)
		return r == -ENOENT ? 1 : r;
	r = or_errno(renameat(AT_FDCWD, kept, at->fd, staged_file.text));
	/* What is kept on another file system is only a copy, and the file itself is back already. */
	return r == 0 ? 1 : r == -ENOENT || r == -EXDEV ? 0 : r;
}

static int reverse(const struct swaps *swaps, const struct swap *swap, const struct cursor *at,
		   const char *keep)
{
	const struct staged_name staged_file = staged_name(swaps, swap->top);
	const char *name = path_name(swap->path);
	struct stat st;

	if (swap->kind == SWAP_FILE_MODE) {
		int r = change_file_mode(at->fd, swap, &swap->new, swap->old.mode);

		return r == -EEXIST ? 0 : r;
	}
	if (swap->in_place) {
		int r = mounted_reverse(swaps, swap, at->fd, keep);

		return r == -EEXIST ? leave_beside(swaps, swap, at) : r;
	}
	int r = has_happened(swaps, swap, at, keep);
	if (r <= 0)
		return r;
	if (!exists(at->fd, name, &st))
		return swap->old.mode ? move_to_free_name(at, staged_file.text, name) : 0;

	r = state_is_file(&swap->new, &st) ? is_intact(swaps, swap->top, true) : 0;
	if (r == 0 && swap->old.mode)
		return leave_beside(swaps, swap, at);
	if (r <= 0)
		return r;
	return swap->old.mode ? exchange(at, staged_file.text, name) : withdraw(at, staged_file.text, name);
}

static bool is_gone(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP;
}

int swaps_reverse(const struct swaps *swaps, const char *keep)
{
	auto_cursor struct cursor cursor = CURSOR;
	int r = open_folders(swaps);

	for (size_t i = swaps->count; r == 0 && i-- > 0;) {
		const struct swap *swap = &swaps->items[i];

		if (swap->kind != SWAP_EXCHANGE && swap->kind != SWAP_FILE_MODE)
			continue;
		int folder = cursor_beside(&cursor, swap->path);
		r = is_gone(folder) ? 0 : folder < 0 ? folder : reverse(swaps, swap, &cursor, keep);
		if (r < 0)
			return fail_errno(r, "cannot bring back '%s'", swap->path);
	}
	return r;
}

int swaps_clear(const struct swaps *swaps, bool new_modes)
{
	auto_cursor struct cursor cursor = CURSOR;
	int r = open_folders(swaps);
	struct stat st;

	/* What could not be opened has no staged files in it. */
	if (r == -EPERM) {
		error_clear();
		r = 0;
	}
	for (size_t i = 0; r == 0 && i < swaps->count; i++) {
		const struct swap *swap = &swaps->items[i];
		const struct staged_name staged_file = staged_name(swaps, i);
		int folder = swap->kind == SWAP_EXCHANGE ? cursor_beside(&cursor, swap->path) : -ENOENT;

		if (folder >= 0 && exists(folder, staged_file.text, &st) &&
		    (r = remove_tree(folder, staged_file.text)) < 0)
			return fail_errno(r, "cannot remove '%s/%s'", cursor.folder, staged_file.text);
		if (folder >= 0 && swap->in_place)
			mounted_clear(swaps, swap, folder);
	}
	return r < 0 ? r : set_folder_modes(swaps, new_modes);
}
