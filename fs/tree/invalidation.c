#include "fs/tree/invalidation.h"

#include "fs/tree/attributes.h"
#include "fs/tree/node.h"
#include "lib/base/search.h"

struct queued_invalidation {
	struct invalidation what;
	/* The name leads to another node now, so it goes even if that is a folder in use. */
	bool replaced;
	struct queued_invalidation *prev, *next;
};

/* Only what the kernel knows can be in its caches. */
static void add(struct invalidation what, bool replaced)
{
	struct tree *tree = what.node->tree;

	if (!what.node->lookups && what.node != tree->root)
		return;

	struct queued_invalidation *item = xalloc(sizeof(*item));
	*item = (struct queued_invalidation){ what, replaced };
	item->what.name = xstrdup_or_null(what.name);
	node_pin(what.node);
	DL_APPEND(tree->invalidations, item);
	pthread_cond_signal(&tree->invalidation_added);
}

void invalidate_node(struct node *node, bool attributes_only)
{
	add((struct invalidation){ node, .attributes_only = attributes_only }, false);
}

void invalidate_name(struct node *parent, const char *name, bool replaced)
{
	add((struct invalidation){ parent, (char *)name }, replaced);
}

void tree_forget_absence(struct node *folder, const char *name)
{
	invalidate_name(folder, name, false);
}

bool tree_name_is_in_use(const struct node *folder, const char *name)
{
	const struct entry *entry = entry_find(folder, name);

	return entry && entry->node && entry->node->lookups && entry->node->named;
}

/* Forgetting the name of a folder in use would break getcwd() in it and detach the mounts below. */
static bool is_harmful(const struct queued_invalidation *item)
{
	const struct entry *entry =
		item->what.name && !item->replaced ? entry_find(item->what.node, item->what.name) : NULL;

	return entry && entry->node && entry->node->folder && entry->node->lookups;
}

/* Invalidating the name of a folder in use breaks getcwd(). That of an open file makes /proc show it as
 * deleted, which matters for programs and for files that are being written. */
static bool name_may_go(const struct entry *entry)
{
	const struct node *node = entry->node;

	return !node->folder && !node->writes && !entry->parent->folder->made_up &&
	       !(S_ISREG(node->record.mode) && node->record.mode & 0111);
}

void tree_free_name(struct node *folder, const char *name)
{
	const struct entry *entry = entry_find(folder, name);

	if (tree_name_is_in_use(folder, name) && name_may_go(entry)) {
		entry->node->named = false;
		invalidate_name(folder, name, false);
	}
}

/* A use of a cached file sends no request, so all that is known is whether it was looked up lately. The
 * user's answer under --ask lasts only as long as the node. */
static bool is_cold(struct node *node)
{
	const bool recent = node->recent;

	node->recent = false;
	return !recent && node->lookups && !node->pins && !node->ask;
}

static void queue_cold_nodes(struct tree *tree)
{
	struct invalidation prune = { tree->root };
	size_t found = 0;

	tree->surplus_nodes = tree->node_count > tree->options.nodes_kept
				      ? tree->surplus_nodes - tree->options.forget_batch
				      : 0;
	for (size_t tried = 0; found < tree->options.forget_batch && tried < 2 * tree->by_name.size;
	     tried++) {
		struct entry *entry = index_bucket(&tree->by_name, tree->next_cold_bucket++);

		for (; entry; entry = entry->next_by_name) {
			if (!entry->node || !is_cold(entry->node) ||
			    (tree->forgets_by_name && !name_may_go(entry)))
				continue;
			found++;
			if (tree->forgets_by_name)
				invalidate_name(entry->parent, entry->name, false);
			else
				*array_push(prune.cold, prune.cold_count) = (uintptr_t)entry->node;
		}
	}
	if (prune.cold)
		add(prune, false);
}

void tree_forget_by_name(struct tree *tree)
{
	tree->forgets_by_name = true;
}

const struct invalidation *tree_next_invalidation(struct tree *tree)
{
	while (!tree->stopping) {
		if (!tree->invalidations && tree->surplus_nodes >= tree->options.forget_batch)
			queue_cold_nodes(tree);
		else if (!tree->invalidations)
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
	free(item->what.cold);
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

bool tree_invalidate_inodes(struct tree *tree, int64_t *inodes, size_t count)
{
	auto_nodes struct nodes folders = { 0 };

	if (!count)
		return false;
	qsort(inodes, count, sizeof(*inodes), compare_numbers);
	nodes_add_folders(&folders, tree->root);
	for (size_t i = 0; i < folders.count; i++) {
		for (struct entry *entry = folders.items[i]->folder->entries; entry; entry = entry->next) {
			int64_t inode = entry->node && S_ISREG(entry->node->record.mode)
						? node_inode(entry->node)
						: 0;

			if (inode && bsearch(&inode, inodes, count, sizeof(*inodes), compare_numbers))
				invalidate_node(entry->node, false);
		}
	}
	return tree->invalidations;
}
