#include "fs/tree/space.h"

#include <sys/param.h>

void space_open(struct tree *tree)
{
	tree->space = xalloc(sizeof(*tree->space));
	tree->space->may_prune = tree->has_rows;
}

static int64_t free_bytes(const struct tree *tree, int64_t *ret_total)
{
	struct statvfs fs;

	if (fstatvfs(tree->store->content_fd, &fs) < 0)
		return *ret_total = 0;
	*ret_total = (int64_t)(fs.f_blocks * fs.f_frsize);
	return (int64_t)(fs.f_bavail * fs.f_frsize);
}

static void take_reserve(struct tree *tree)
{
	struct space *space = tree->space;
	int64_t total;
	int64_t available = free_bytes(tree, &total);

	space->reserve = MIN(RESERVE_BYTES, total / 8);
	/* Some file systems give no figures at all. */
	space->full = total && available < space->reserve + space->reserve / 4;
	if (space->full)
		return;

	auto_close int fd =
		openat(tree->store->session->dir_fd, STORE_RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int r = fd < 0 ? last_error() : or_errno(fallocate(fd, 0, 0, space->reserve));
	space->has_reserve = true;
	space_release_reserve(tree, r);
}

bool space_release_reserve(struct tree *tree, int error)
{
	struct space *space = tree->space;
	bool had = space->has_reserve;

	if (error != -ENOSPC && error != -EDQUOT)
		return false;
	unlinkat(tree->store->session->dir_fd, STORE_RESERVE, 0);
	space->has_reserve = false;
	space->full = true;
	return had;
}

int space_check(struct tree *tree, int result)
{
	space_release_reserve(tree, result);
	tree->space->refused |= result == -ENOSPC || result == -EDQUOT;
	return result;
}

void space_note_dropped(struct tree *tree, const struct content *content)
{
	tree->space->may_prune |= content->file != 0;
}

int64_t space_used(struct tree *tree, bool exactly)
{
	struct space *space = tree->space;
	struct stat st;

	if (!space->has_count || (exactly && tree->store->bytes_added != space->added_then)) {
		space->counted = content_disk_use(tree->store);
		if (fstatat(tree->store->session->dir_fd, STORE_DATABASE, &st, 0) == 0)
			space->counted += st.st_size;
		space->added_then = tree->store->bytes_added;
		space->has_count = true;
	}
	return space->counted + tree->store->bytes_added - space->added_then;
}

int64_t space_shortfall(struct tree *tree, int64_t bytes)
{
	const int64_t limit = tree->options.disk_limit;
	struct space *space = tree->space;

	if (!space->has_reserve && (bytes || space->full))
		take_reserve(tree);
	if (space->full)
		return space->reserve * 2 + bytes;
	if (!limit || bytes <= limit - space_used(tree, false))
		return 0;
	return MAX(bytes - (limit - space_used(tree, true)), 0);
}

int tree_statfs(struct tree *tree, struct statvfs *ret)
{
	const int64_t limit = tree->options.disk_limit;

	if (fstatvfs(tree->store->content_fd, ret) < 0)
		return last_error();
	ret->f_namemax = 255;
	if (limit && ret->f_frsize) {
		fsblkcnt_t left = MAX(limit - space_used(tree, false), 0) / ret->f_frsize;

		ret->f_blocks = MIN(ret->f_blocks, limit / ret->f_frsize);
		ret->f_bfree = MIN(ret->f_bfree, left);
		ret->f_bavail = MIN(ret->f_bavail, left);
	}
	return 0;
}
