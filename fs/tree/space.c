/* Running out of room: on the disk, or under --disk. Writers get ENOSPC while the journal still has space. */
#include <sys/param.h>

#include "fs/tree/state.h"
#include "lib/base/error.h"
#include "lib/store/prune.h"

#define RESERVE_BYTES (16L * 1024 * 1024)
#define LEEWAY_BYTES (1024L * 1024)
#define NOTABLE_BYTES (5 * INT64_C(1000000000))

struct space {
	/* What the session took at the last count, when the store had added @added_then bytes. */
	int64_t counted;
	int64_t added_then;
	bool has_count;
	int64_t reserve;
	bool has_reserve;
	/* The reserve has been given up, and no more content is taken until it is back. */
	bool full;
	bool may_prune;
	bool refused;
};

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

static int64_t bytes_used(struct tree *tree, bool exactly)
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

/* How many bytes must go before @bytes more fit. */
static int64_t shortfall(struct tree *tree, int64_t bytes)
{
	const int64_t limit = tree->options.disk_limit;
	struct space *space = tree->space;

	if (!space->has_reserve && (bytes || space->full))
		take_reserve(tree);
	if (space->full)
		return space->reserve * 2 + bytes;
	if (!limit || bytes <= limit - bytes_used(tree, false))
		return 0;
	return MAX(bytes - (limit - bytes_used(tree, true)), 0);
}

/* What is open under no name is in no row, so its content must be named. */
static void prune(struct tree *tree, int64_t wanted)
{
	auto_free int64_t *in_use = NULL;
	size_t count = 0;
	int64_t point;

	for (const struct held *held = tree->nameless; held; held = held->next)
		if (held->node->lookups)
			*array_push(in_use, count) = held->node->record.content.file;
	tree->space->may_prune = false;
	if (tree_lease(tree, &point) < 0)
		return;

	const struct prune_goal goal = { wanted, .anywhere = true, .in_use = in_use, .in_use_count = count };
	int r = store_prune(committer_store(tree), &goal);
	tree_end_lease(tree, point);
	tree->space->may_prune = r > 0 || count;
	tree->space->has_count = false;
}

int space_admit(struct tree *tree, int64_t bytes)
{
	int r = tree_admit(tree);
	int64_t missing = r < 0 ? 0 : shortfall(tree, bytes);

	if (missing && tree->space->may_prune) {
		prune(tree, MIN(missing, INT64_MAX / 2) + RESERVE_BYTES / 4);
		missing = shortfall(tree, bytes);
	}
	tree->space->refused |= missing && tree->space->full;
	return missing ? -ENOSPC : r;
}

int space_admit_entry(struct tree *tree)
{
	const int64_t limit = tree->options.disk_limit;
	int r = tree_admit(tree);

	if (r < 0 || !limit || bytes_used(tree, false) - limit < LEEWAY_BYTES)
		return r;
	return space_admit(tree, -LEEWAY_BYTES);
}

static void report_disk_use(struct tree *tree)
{
	const struct session *session = tree->store->session;

	if (tree->space->refused)
		notice("the disk that holds '%s' filled up, and some writes were refused",
		       tree->project->state_root);
	if (tree->store->bytes_added > NOTABLE_BYTES && bytes_used(tree, true) > NOTABLE_BYTES)
		notice("the session '%s' takes %.1f GB of disk; '--disk SIZE' sets a limit", session->name,
		       (double)bytes_used(tree, true) / 1e9);
}

bool tree_wind_up(struct tree *tree)
{
	bool pending = true;

	if (!tree->has_rows)
		return false;
	/* Counting is quicker than working out what could go, and is worth it only after a run that wrote
	 * much. */
	if (tree->store->bytes_added > HISTORY_BUDGET / 64 && content_disk_use(tree->store) > HISTORY_BUDGET)
		store_prune(committer_store(tree), &(struct prune_goal){ .budget = HISTORY_BUDGET });
	report_disk_use(tree);
	if (!(tree->ops_seen & OPS_THAT_CHANGE_FILES))
		rows_has_entries(tree->store->db ? tree->store : committer_store(tree), &pending);
	return pending;
}

int tree_statfs(struct tree *tree, struct statvfs *ret)
{
	const int64_t limit = tree->options.disk_limit;

	if (fstatvfs(tree->store->content_fd, ret) < 0)
		return last_error();
	ret->f_namemax = 255;
	if (limit && ret->f_frsize) {
		fsblkcnt_t left = MAX(limit - bytes_used(tree, false), 0) / ret->f_frsize;

		ret->f_blocks = MIN(ret->f_blocks, limit / ret->f_frsize);
		ret->f_bfree = MIN(ret->f_bfree, left);
		ret->f_bavail = MIN(ret->f_bavail, left);
	}
	return 0;
}
