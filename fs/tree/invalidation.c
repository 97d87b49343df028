/* The list of what the kernel must forget. Telling it can wait for a request, so another thread does that. */
#include "fs/tree/state.h"

static void add(struct node *node, struct stale what)
{
	struct tree *tree = node->tree;
	struct stale *stale = xalloc(sizeof(*stale));

	*stale = what;
	stale->node = node_pin(node);
	DL_APPEND(tree->stale, stale);
	pthread_cond_signal(&tree->stale_added);
}

static bool kernel_knows(const struct node *node)
{
	return node->lookups || node == node->tree->root;
}

void tree_stale_node(struct node *node, bool attributes_only)
{
	if (kernel_knows(node))
		add(node, (struct stale){ .attributes_only = attributes_only });
}

void tree_stale_name(struct node *parent, const char *name, bool replaced)
{
	if (kernel_knows(parent))
		add(parent, (struct stale){ .name = xstrdup(name), .replaced = replaced });
}

/* Forgetting the name of a folder in use would break getcwd() in it and detach the mounts below. */
static bool is_harmful(const struct stale *stale)
{
	const struct entry *entry =
		stale->name && !stale->replaced ? entry_find(stale->node, stale->name) : NULL;

	return entry && entry->node && entry->node->folder && entry->node->lookups;
}

struct stale *tree_next_stale(struct tree *tree)
{
	while (!tree->stopping) {
		if (!tree->stale)
			pthread_cond_wait(&tree->stale_added, &tree->lock);
		else if (is_harmful(tree->stale))
			tree_stale_done(tree, tree->stale);
		else
			return tree->stale;
	}
	return NULL;
}

void tree_stale_done(struct tree *tree, struct stale *stale)
{
	DL_DELETE(tree->stale, stale);
	node_unpin(&stale->node);
	free(stale->name);
	free(stale);
	tree->stale_done++;
	if (tree->stale_done == tree->stale_awaited || !tree->stale)
		pthread_cond_broadcast(&tree->progress);
}

void tree_await_caches(struct tree *tree, int64_t ns)
{
	const struct timespec deadline = time_from_ns(clock_ns(CLOCK_MONOTONIC) + ns);
	const struct stale *stale;
	uint64_t last;

	/* Only for what is listed now: a busy host could keep the list from ever emptying. */
	DL_COUNT(tree->stale, stale, last);
	last += tree->stale_done;
	while (tree->stale_done < last && !tree->stopping) {
		tree->stale_awaited = last;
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

bool tree_stale_inodes(struct tree *tree, int64_t *inodes, size_t count)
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
				tree_stale_node(entry->node, false);
		}
	}
	return tree->stale;
}
