#include "fs/tree/quota.h"

#include <sys/param.h>

#include "fs/tree/base.h"
#include "fs/tree/committer.h"
#include "fs/tree/space.h"
#include "lib/base/error.h"
#include "lib/store/prune.h"

#define LEEWAY_BYTES (1024L * 1024)
#define NOTABLE_BYTES (5 * INT64_C(1000000000))
/* Pruning reads all of history, so it waits until there is this much to gain, and this much for each entry.
 */
#define WORTH_PRUNING_BYTES (4L * 1024 * 1024)
#define WORTH_PRUNING_PER_ENTRY 256

struct contents {
	struct content *items;
	size_t count;
};

/* What is open under no name, or still being copied, is in no row. */
static struct contents contents_without_rows(const struct tree *tree)
{
	struct contents list = { 0 };

	for (const struct write_state *writes = tree->nameless; writes; writes = writes->next) {
		const struct record *record = &writes->node->record;

		if (writes->node->lookups && record->content.file)
			*array_push(list.items, list.count) = record->content;
		if (writes->node->lookups && record->xattrs.file)
			*array_push(list.items, list.count) = record->xattrs;
	}
	for (const struct host_copy *copy = tree->space->copies; copy; copy = copy->next)
		*array_push(list.items, list.count) = copy->content;
	return list;
}

/* Returns whether pruning again at once would free more. */
static bool prune(struct tree *tree, int64_t wanted, bool forgets)
{
	const struct contents in_use = contents_without_rows(tree);
	auto_free struct content *items = in_use.items;
	struct prune_goal goal = { HISTORY_BUDGET,         wanted, items, in_use.count,
				   &tree->store->unsynced, forgets };
	struct space *space = tree->space;
	int64_t point;

	space->may_prune = false;
	space->versions_overwritten = space->versions_dropped = 0;
	if (tree_lease(tree, &point) < 0)
		return false;

	auto_free int64_t *running = forgets && space->list_running
					     ? space->list_running(space->tracker, &goal.running_count)
					     : NULL;
	goal.running = running;

	int r = store_prune(committer_store(tree), &goal);
	tree_end_lease(tree, point);
	tree->store->counters.outdated = 0;
	space->may_prune = r > 0 || in_use.count;
	if (forgets)
		space->may_forget = r == PRUNE_MORE_PINNED;
	space->has_count = false;
	space_measure(tree);
	return r == PRUNE_MORE_LEFT;
}

/* @versions have ended since the last pruning. Only if they are many can one path have too many. */
static bool is_over_budget(struct tree *tree, int64_t versions)
{
	const struct counters *counters = &tree->store->counters;

	if (counters->outdated < MAX(WORTH_PRUNING_BYTES, counters->seq * WORTH_PRUNING_PER_ENTRY))
		return false;
	return versions > HISTORY_VERSIONS ||
	       (counters->outdated > HISTORY_BUDGET / 16 && space_used(tree, false) > HISTORY_BUDGET);
}

/* Returns -errno, or how many bytes must go before the journal and, unless @bytes is NULL, those have room.
 */
static int64_t bytes_missing(struct tree *tree, const int64_t *bytes)
{
	space_take_reserve(tree);

	int r = tree_admit(tree);
	if (r < 0)
		return r == -ENOSPC ? tree->space->reserve : r;
	return bytes ? space_shortfall(tree, *bytes) ?: space_shortfall_of_free(tree, *bytes) : 0;
}

static int make_room(struct tree *tree, const int64_t *bytes)
{
	/* Freeing more than is missing puts off the next time. */
	const int64_t ahead = MAX(RESERVE_BYTES / 4, MIN(tree->options.disk_limit, HISTORY_BUDGET) / 8);
	struct space *space = tree->space;
	int64_t missing = bytes_missing(tree, bytes);

	if (missing == 0 && is_over_budget(tree, space->versions_overwritten)) {
		prune(tree, 0, false);
		missing = bytes_missing(tree, bytes);
	}
	for (bool more = space->may_prune || tree->store->counters.outdated; missing > 0 && more;) {
		more = prune(tree, MIN(missing, INT64_MAX / 2) + ahead, false);
		missing = bytes_missing(tree, bytes);
	}
	/* Journal entries go last, and only for --disk: on a full disk there is no room to rewrite them. */
	if (missing > 0 && bytes && *bytes <= tree->options.disk_limit && tree->options.disk_limit &&
	    !space->full && space->may_forget) {
		prune(tree, 0, true);
		missing = bytes_missing(tree, bytes);
	}
	if (missing > 0 && !space->full && bytes && !space_shortfall(tree, *bytes))
		space->refused_to_keep_free = true;
	else if (missing > 0)
		*(space->full ? &space->refused_by_disk : &space->refused_by_limit) = true;
	return missing > 0 ? -ENOSPC : (int)missing;
}

void tree_set_command_tracker(struct tree *tree, running_lister *list_running, void *tracker)
{
	tree->space->list_running = list_running;
	tree->space->tracker = tracker;
}

int quota_admit(struct tree *tree, int64_t bytes)
{
	return make_room(tree, &bytes);
}

int quota_admit_removal(struct tree *tree)
{
	return make_room(tree, NULL);
}

bool tree_is_past_limit(struct tree *tree)
{
	return tree->options.disk_limit && space_used(tree, false) - tree->options.disk_limit >= LEEWAY_BYTES;
}

int quota_admit_entry(struct tree *tree)
{
	return tree_is_past_limit(tree) ? quota_admit(tree, -LEEWAY_BYTES) : quota_admit_removal(tree);
}

int tree_admit_traffic(struct tree *tree)
{
	return tree_is_past_limit(tree) ? quota_admit(tree, -LEEWAY_BYTES) : tree_admit(tree);
}

static void report_disk_use(struct tree *tree)
{
	const struct session *session = tree->store->session;

	if (tree->space->refused_by_disk)
		notice("the disk that holds '%s' filled up, and some writes were refused",
		       tree->project->state_root);
	else if (tree->space->refused_to_keep_free)
		notice("the disk that holds '%s' nearly filled up, and some writes were refused",
		       tree->project->state_root);
	if (tree->space->refused_by_limit)
		notice("the session '%s' reached the limit of --disk, and some writes were refused",
		       session->name);
	if (tree->store->bytes_added > NOTABLE_BYTES && space_used(tree, true) > NOTABLE_BYTES)
		notice("the session '%s' takes %.1f GB of disk; '--disk SIZE' sets a limit", session->name,
		       (double)space_used(tree, true) / 1e9);
}

bool quota_finish_run(struct tree *tree)
{
	bool pending = true;

	if (tree->has_rows &&
	    is_over_budget(tree, tree->space->versions_overwritten + tree->space->versions_dropped))
		store_prune(committer_store(tree),
			    &(struct prune_goal){ HISTORY_BUDGET, .unsynced = &tree->store->unsynced });
	tree->space->has_count = false;
	report_disk_use(tree);
	if (!tree->has_rows)
		return false;
	if (!(tree->ops_seen & OPS_THAT_CHANGE_FILES))
		rows_has_entries(tree->store->db ? tree->store : committer_store(tree), &pending);
	return pending;
}
