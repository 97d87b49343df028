#include "fs/tree/state.h"

static void await_lease_end(struct tree *tree)
{
	while (tree->leased)
		pthread_cond_wait(&tree->progress, &tree->lock);
}

struct tree *tree_lock(struct tree *tree)
{
	pthread_mutex_lock(&tree->lock);
	await_lease_end(tree);
	return tree;
}

void tree_unlock(struct tree **tree)
{
	pthread_mutex_unlock(&(*tree)->lock);
}

bool node_is_foreign(const struct node *node)
{
	int64_t dev = node->record.host.dev;

	return node->record.flags & RECORD_ON_HOST && dev && dev != node->tree->project_dev &&
	       dev != node->tree->home_dev;
}

void tree_unlock_for_io(struct tree *tree, const struct node *node)
{
	if (!node || node_is_foreign(node))
		tree->options.about_to_wait();
	pthread_mutex_unlock(&tree->lock);
}

void tree_wait(struct tree *tree)
{
	tree->options.about_to_wait();
	pthread_cond_wait(&tree->progress, &tree->lock);
	await_lease_end(tree);
}

struct node *tree_root(const struct tree *tree)
{
	return tree->root;
}

const struct paths *tree_rules(const struct tree *tree)
{
	return tree->paths;
}

size_t tree_node_count(const struct tree *tree)
{
	return tree->node_count;
}

int tree_host_events_fd(const struct tree *tree)
{
	return tree->inotify_fd;
}
