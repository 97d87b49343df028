#include "fs/tree/quota.h"

#include <sys/param.h>

#include "fs/tree/committer.h"
#include "fs/tree/space.h"
#include "lib/base/error.h"
#include "lib/store/prune.h"

#define LEEWAY_BYTES (1024L * 1024)
#define NOTABLE_BYTES (5 * INT64_C(1000000000))

/* What is open under no name is in no row, so its content must be named. */
static void prune(struct tree *tree, int64_t wanted)
{
	auto_free int64_t *in_use = NULL;
	size_t count = 0;
	int64_t point;

	for (const struct write_state *writes = tree->nameless; writes; writes = writes->next)
		if (writes->node->lookups)
			*array_push(in_use, count) = writes->node->record.content.file;
	tree->space->may_prune = false;
	if (tree_lease(tree, &point) < 0)
		return;

	const struct prune_goal goal = { wanted, .anywhere = true, .in_use = in_use, .in_use_count = count };
	int r = store_prune(committer_store(tree), &goal);
	tree_end_lease(tree, point);
	tree->space->may_prune = r > 0 || count;
	tree->space->has_count = false;
}

int quota_admit(struct tree *tree, int64_t bytes)
{
	int r = tree_admit(tree);
	int64_t missing = r < 0 ? 0 : space_shortfall(tree, bytes);

	if (missing && tree->space->may_prune) {
		prune(tree, MIN(missing, INT64_MAX / 2) + RESERVE_BYTES / 4);
		missing = space_shortfall(tree, bytes);
	}
	tree->space->refused |= missing && tree->space->full;
	return missing ? -ENOSPC : r;
}

int quota_admit_entry(struct tree *tree)
{
	const int64_t limit = tree->options.disk_limit;
	int r = tree_admit(tree);

	if (r < 0 || !limit || space_used(tree, false) - limit < LEEWAY_BYTES)
		return r;
	return quota_admit(tree, -LEEWAY_BYTES);
}

static void report_disk_use(struct tree *tree)
{
	const struct session *session = tree->store->session;

	if (tree->space->refused)
		notice("the disk that holds '%s' filled up, and some writes were refused",
		       tree->project->state_root);
	if (tree->store->bytes_added > NOTABLE_BYTES && space_used(tree, true) > NOTABLE_BYTES)
		notice("the session '%s' takes %.1f GB of disk; '--disk SIZE' sets a limit", session->name,
		       (double)space_used(tree, true) / 1e9);
}

bool quota_finish_run(struct tree *tree)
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
