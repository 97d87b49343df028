#include "fs/tree/invalidation.h"

#include "fs/tree/attributes.h"
#include "fs/tree/node.h"

struct queued_invalidation {
	struct invalidation what;
	/* The name leads to another node now, so it goes even if that is a folder in use. */
	bool replaced;
	struct queued_invalidation *prev, *next;
};

/* Only what the kernel knows can be in its caches. */
static void add(struct node *node, const char *name, bool attributes_only, bool replaced)
{
	struct tree *tree = node->tree;

	if (!node->lookups && node != tree->root)
		return;

	struct queued_invalidation *item = xalloc(sizeof(*item));
	*item = (struct queued_invalidation){ { node_pin(node), xstrdup_or_null(name), attributes_only },
					      replaced };
	DL_APPEND(tree->invalidations, item);
	pthread_cond_signal(&tree->invalidation_added);
}

void invalidate_node(struct node *node, bool attributes_only)
{
	add(node, NULL, attributes_only, false);
}

void invalidate_name(struct node *parent, const char *name, bool replaced)
{
	add(parent, name, false, replaced);
}

/* Forgetting the name of a folder in use would break getcwd() in it and detach the mounts below. */
static bool is_harmful(const struct queued_invalidation *item)
{
	const struct entry *entry =
		item->what.name && !item->replaced ? entry_find(item->what.node, item->what.name) : NULL;

	return entry && entry->node && entry->node->folder && entry->node->lookups;
}

const struct invalidation *tree_next_invalidation(struct tree *tree)
{
	while (!tree->stopping) {
		if (!tree->invalidations)
			pthread_cond_wait(&tree->invalidation_added, &tree->lock);
		else if (is_harmful(tree->invalidations))
			tree_invalidation_done(tree);
		else
			return &tree->invalidations->what;
	}
	return NULL;
}

void tree_invalidation_done(struct tree *tree)
{
	auto_free struct queued_invalidation *item = tree->invalidations;

	DL_DELETE(tree->invalidations, item);
	node_unpin(&item->what.node);
	free(item->what.name);
	tree->invalidations_done++;
	if (tree->invalidations_done == tree->invalidations_awaited || !tree->invalidations)
		pthread_cond_broadcast(&tree->progress);
}

void tree_await_caches(struct tree *tree, int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);
	const struct queued_invalidation *item;
	uint64_t last;

	/* Only for what is listed now: a busy host could keep the list from ever emptying. */
	DL_COUNT(tree->invalidations, item, last);
	last += tree->invalidations_done;
	while (tree->invalidations_done < last && !tree->stopping) {
		tree->invalidations_awaited = last;
		if (pthread_cond_clockwait(&tree->progress, &tree->lock, CLOCK_MONOTONIC, &deadline) != 0)
			break;
	}
	while (tree->leased)
		tree_wait(tree);
}

static int compare_inodes(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

bool tree_invalidate_inodes(struct tree *tree, int64_t *inodes, size_t count)
{
	auto_nodes struct nodes folders = { 0 };

	if (!count)
		return false;
	qsort(inodes, count, sizeof(*inodes), compare_inodes);
	nodes_add_folders(&folders, tree->root);
	for (size_t i = 0; i < folders.count; i++) {
		for (struct entry *entry = folders.items[i]->folder->entries; entry; entry = entry->next) {
			int64_t inode = entry->node && S_ISREG(entry->node->record.mode)
						? node_inode(entry->node)
						: 0;

			if (inode && bsearch(&inode, inodes, count, sizeof(*inodes), compare_inodes))
				invalidate_node(entry->node, false);
		}
	}
	return tree->invalidations;
}
