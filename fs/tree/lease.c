#include "fs/tree/lease.h"

#include "fs/tree/committer.h"
#include "fs/tree/reload.h"
#include "lib/base/error.h"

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
	pthread_mutex_unlock(&tree->lock);
	return 0;
}

void tree_end_lease(struct tree *tree, int64_t point)
{
	pthread_mutex_lock(&tree->lock);
	tree->leased = false;
	pthread_cond_broadcast(&tree->progress);
	strings_free(&tree->frozen_git_dirs);

	int r = tree_become_writer(tree);
	if (r == 0)
		r = reload_from_store(tree, point);
	/* Going on would write over what the other writer did. */
	if (r < 0) {
		error_report(r);
		_exit(EXIT_FAILED);
	}
}
