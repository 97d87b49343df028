/* Changes a file that is a mount point, as containers make them, for stage.c and exchange.c. No rename can
 * replace such a file, so it is written in place. Its staged file is a copy of the old content, which is on
 * disk before the write begins, and the new content waits under a second name. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/transaction/staged_files.h"

static char *waiting_name(const struct swaps *swaps, const struct swap *swap)
{
	return xformat("%s+", staged_name(swaps, swap->top).text);
}

bool is_mount_point(const char *path)
{
	struct statx known;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &known) == 0 &&
	       known.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static int hint_leave_out(int error)
{
	hint("leave it out with --exclude, or drop the change with 'cowl discard'");
	return error;
}

int mounted_refuse(const char *path)
{
	return hint_leave_out(fail(-EDECISION, "cannot remove '%s': something is mounted there", path));
}

int mounted_plan(struct swap *swap)
{
	if (!swap->old.mode || !is_mount_point(swap->path))
		return 0;
	swap->in_place = S_ISREG(swap->old.mode) && S_ISREG(swap->new.mode);
	if (!swap->in_place)
		return mounted_refuse(swap->path);
	if (access(swap->path, R_OK | W_OK) < 0)
		return hint_leave_out(
			fail_errno(last_error(), "cannot write the mounted file '%s'", swap->path));
	return 0;
}

int mounted_stage(const struct swaps *swaps, const struct swap *swap, struct cursor *cursor)
{
	auto_with(record_free) struct record old = { 0 };
	auto_free char *staged_file = staged_path(swaps, swap);
	auto_free char *waiting = waiting_name(swaps, swap);
	const int folder = cursor_beside(cursor, swap->path);

	return or_errno(renameat(folder, path_name(staged_file), folder, waiting))
		       ?: record_from_host(swap->path, &old)
		       ?: make_from(cursor, staged_file, &(struct version){ old.mode, .record = &old }, swap->path, false)
		       ?: sync_path(folder, waiting);
}

static int write_over(int folder, const char *source, const char *name)
{
	auto_close int from = open_beneath(folder, source, O_RDONLY, 0);
	auto_close int to = open_beneath(folder, name, O_WRONLY | O_NONBLOCK, 0);
	struct stat wanted, present;

	if (from < 0 || to < 0)
		return from < 0 ? from : to;
	if (fstat(from, &wanted) < 0 || fstat(to, &present) < 0 || ftruncate(to, 0) < 0)
		return last_error();

	int r = copy_whole(from, to, wanted.st_size);
	if (r == 0 && wanted.st_mode != present.st_mode)
		r = or_errno(fchmod(to, wanted.st_mode & 07777));
	return r < 0 ? r : or_errno(fsync(to));
}

int mounted_write(const struct swaps *swaps, const struct swap *swap, int folder)
{
	auto_free char *waiting = waiting_name(swaps, swap);
	const char *name = path_name(swap->path);
	struct stat st;

	if (fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !state_matches(&swap->old, &st))
		return -EEXIST;
	return write_over(folder, waiting, name);
}

/* Whether @name holds all of @model or, unless @wholly, its beginning. */
static bool holds(int folder, const char *name, const char *model, bool wholly)
{
	auto_close int fd = open_beneath(folder, name, O_RDONLY | O_NONBLOCK, 0);
	auto_close int model_fd = open_beneath(folder, model, O_RDONLY, 0);
	char bytes[16 * 1024], expected[sizeof(bytes)];

	for (off_t at = 0;; at += sizeof(bytes)) {
		const ssize_t length = pread_all(fd, bytes, sizeof(bytes), at);
		const ssize_t most = pread_all(model_fd, expected, sizeof(expected), at);

		if (length < 0 || most < length || memcmp(bytes, expected, length) != 0)
			return false;
		if (length < (ssize_t)sizeof(bytes))
			return !wholly || length == most;
	}
}

int mounted_reverse(const struct swaps *swaps, const struct swap *swap, int folder, const char *keep)
{
	const struct staged_name staged_file = staged_name(swaps, swap->top);
	auto_free char *waiting = waiting_name(swaps, swap);
	const char *name = path_name(swap->path);
	const char *old = staged_file.text;

	/* If it has not been moved there, it is in place. */
	auto_free char *kept = swap_kept_path(swaps, swap, keep);
	renameat2(AT_FDCWD, kept, folder, old, RENAME_NOREPLACE);
	if (faccessat(folder, old, F_OK, 0) < 0 || holds(folder, name, old, true))
		return 0;
	/* A write in either direction may have been cut short. Anything else is the user's. */
	if (!holds(folder, name, waiting, false) && !holds(folder, name, old, false))
		return -EEXIST;
	return write_over(folder, old, name);
}

void mounted_clear(const struct swaps *swaps, const struct swap *swap, int folder)
{
	auto_free char *waiting = waiting_name(swaps, swap);

	unlinkat(folder, waiting, 0);
}
