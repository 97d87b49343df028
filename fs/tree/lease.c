#include "fs/tree/lease.h"

#include <poll.h>

#include "fs/tree/committer.h"
#include "fs/tree/host_head.h"
#include "fs/tree/refresh.h"
#include "fs/tree/reload.h"
#include "lib/base/error.h"

#define RETRY_MS 250

int tree_become_writer(struct tree *tree)
{
	int r = store_become_writer(tree->store);

	tree->has_rows = tree->store->db;
	tree->versions_since = tree->store->counters.seq;
	return r == 0 && tree->has_rows ? rows_has_linked_nodes(tree->store, &tree->has_linked) : r;
}

int tree_lease(struct tree *tree, int64_t *ret_point)
{
	tree->options.about_to_wait();
	tree->leased = true;
	*ret_point = tree->versions_since = tree->store->counters.seq;

	int r = committer_drain(tree);
	if (r < 0) {
		tree->leased = false;
		pthread_cond_broadcast(&tree->progress);
		return r;
	}
	tree->lease_granted = true;
	pthread_mutex_unlock(&tree->lock);
	return 0;
}

/* A failure comes before the lock is released, so no request has seen the lease end. */
static int take_store_back(struct tree *tree, int64_t point)
{
	tree->leased = false;
	pthread_cond_broadcast(&tree->progress);
	strings_free(&tree->frozen_git_dirs);

	int r = tree_become_writer(tree);
	if (r == 0)
		r = reload_from_store(tree, point);
	tree->leased |= r < 0;
	return r;
}

void tree_end_lease(struct tree *tree, int64_t point)
{
	pthread_mutex_lock(&tree->lock);
	tree->lease_granted = false;

	int r = take_store_back(tree, point);
	if (r == 0) {
		host_head_note_lease(tree, point);
		return;
	}

	/* Going on would write over what the holder did, so the jail waits. All its work is committed. */
	notice("%s; the jail is paused until its store can be read again", error_message(r));
	do {
		pthread_mutex_unlock(&tree->lock);
		poll(NULL, 0, RETRY_MS);
		pthread_mutex_lock(&tree->lock);
	} while (take_store_back(tree, point) < 0);
	/* An attempt that got half way has changed nodes without telling the kernel. */
	refresh_folder(tree->root);
}

int64_t tree_activity(struct tree *tree)
{
	pthread_mutex_lock(&tree->lock);
	int64_t activity = (int64_t)tree->invalidations_done + committer_activity(tree);
	if (tree->lease_granted)
		activity += clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&tree->lock);
	return activity;
}
