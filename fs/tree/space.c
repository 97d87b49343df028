#include "fs/tree/space.h"

#include <sys/param.h>

/* A full disk keeps this much for the verbs, or half of its reserve if that is less. */
#define KEPT_FOR_VERBS (1024L * 1024)
/* At worst a row takes so many times its size in memory on the disk: it changes a page of its own, in the log
 * and in the database, and two batches can be under way. */
#define ROW_GROWTH 16
/* Other programs and the journal use the disk too, so it is looked at again after so many changes. */
#define CHANGES_PER_LOOK 256

void space_open(struct tree *tree)
{
	tree->space = xalloc(sizeof(*tree->space));
	tree->space->may_prune = tree->space->may_forget = tree->has_rows;
}

void space_free(struct tree *tree)
{
	if (tree->space)
		free(tree->space->lost_write);
	free(take(tree->space));
}

void space_measure(struct tree *tree)
{
	struct space *space = tree->space;
	struct statvfs fs;

	space->added_at_look = tree->store->bytes_added;
	space->changes_since_look = 0;
	/* Some file systems give no figures at all. */
	if (fstatvfs(tree->store->content_fd, &fs) < 0 || !fs.f_blocks) {
		space->available = INT64_MAX / 2;
		space->reserve = RESERVE_BYTES;
		return;
	}
	space->available = (int64_t)(fs.f_bavail * fs.f_frsize);
	space->reserve = MAX(MIN(RESERVE_BYTES, (int64_t)(fs.f_blocks * fs.f_frsize) / 8), 1);
	if (space->has_reserve && space->available < space->reserve / 8)
		space_release_reserve(tree, -ENOSPC);
}

void space_take_reserve(struct tree *tree)
{
	struct space *space = tree->space;

	if (space->has_reserve)
		return;
	space_measure(tree);
	space->full = space->available < space->reserve + space->reserve / 4;
	if (space->full)
		return;

	auto_close int fd =
		openat(tree->store->session->dir_fd, SESSION_RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int r = fd < 0 ? last_error() : or_errno(fallocate(fd, 0, 0, space->reserve));
	space->has_reserve = true;
	space->available -= space->reserve;
	space_release_reserve(tree, r);
}

bool space_release_reserve(struct tree *tree, int error)
{
	if (error != -ENOSPC && error != -EDQUOT)
		return false;
	tree->space->has_reserve = false;
	tree->space->full = true;
	return unlinkat(tree->store->session->dir_fd, SESSION_RESERVE, 0) == 0;
}

void space_shrink_reserve(struct tree *tree)
{
	if (!tree->space || !tree->space->has_reserve)
		return;

	auto_close int fd = openat(tree->store->session->dir_fd, SESSION_RESERVE, O_WRONLY | O_CLOEXEC);
	if (fd >= 0 && ftruncate(fd, MIN(STORE_RESERVE_AT_REST, tree->space->reserve)) < 0)
		unlinkat(tree->store->session->dir_fd, SESSION_RESERVE, 0);
}

int64_t space_for_rows(struct tree *tree)
{
	struct space *space = tree->space;

	/* Another program may free some at any time. */
	if (space->full || !space->reserve)
		space_measure(tree);

	const int64_t room = space->available + (space->has_reserve ? space->reserve : 0) -
			     MIN(KEPT_FOR_VERBS, space->reserve / 2);
	return MAX(MIN(room, 8 * space->reserve), 0) / ROW_GROWTH;
}

int space_check(struct tree *tree, int result)
{
	space_release_reserve(tree, result);
	tree->space->refused_by_disk |= result == -ENOSPC || result == -EDQUOT;
	return result;
}

void space_note_dropped(struct tree *tree, const struct content *content, int64_t bytes)
{
	tree->space->may_prune |= content->file != 0;
	tree->space->versions_dropped += bytes > 0;
	tree->store->counters.outdated += MAX(bytes, 0);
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

int64_t space_shortfall_of_free(struct tree *tree, int64_t bytes)
{
	const int64_t keep_free = tree->options.keep_free;
	struct space *space = tree->space;

	if (!keep_free || bytes < 0)
		return 0;
	if (++space->changes_since_look > CHANGES_PER_LOOK ||
	    bytes > (space->available - keep_free) / 2 - (tree->store->bytes_added - space->added_at_look))
		space_measure(tree);
	/* The reserve is given back when it is needed, so it counts as free. */
	return MAX(MIN(bytes, INT64_MAX / 4) + keep_free - space->available -
			   (space->has_reserve ? space->reserve : 0),
		   0);
}

int64_t space_shortfall(struct tree *tree, int64_t bytes)
{
	const int64_t limit = tree->options.disk_limit;
	struct space *space = tree->space;

	if (space->full)
		return space->reserve * 2 + MIN(MAX(bytes, 0), INT64_MAX / 4);
	if (!limit || bytes <= limit - space_used(tree, false))
		return 0;
	return MAX(bytes - (limit - space_used(tree, true)), 0);
}

const char *tree_lost_writes(const struct tree *tree, int64_t *ret_count)
{
	*ret_count = tree->space->lost_writes;
	return tree->space->lost_write;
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
