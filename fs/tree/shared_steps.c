#include "fs/tree/shared_steps.h"

#include "fs/tree/node.h"
#include "fs/tree/shared_database.h"
#include "fs/tree/shared_host.h"
#include "fs/tree/shared_paths.h"
#include "lib/session/shared_versions.h"

#define SHARED_RULE "shared"

int64_t journal_shared(struct tree *tree, enum op op, const char *path, const char *from, int64_t command)
{
	return tree_journal(
		tree,
		&(struct journal_entry){
			.op = op, .command = command, .path = path, .from = from, .rule = SHARED_RULE });
}

int shared_keep_version(struct tree *tree, const char *path, bool destructive)
{
	struct shared_path *known = shared_path_get(tree, path);
	const bool is_first = !known->kept && !known->made;

	if (!is_first && !destructive)
		return 0;
	tree_unlock_for_io(tree, NULL);
	int r = is_first ? shared_keep_before_run(tree->store->session, path)
			 : shared_keep_latest(tree->project, path, SHARED_SIZE_LIMIT);
	tree_lock(tree);
	known->kept |= r == 0;
	return r;
}

void shared_set_host_state(struct node *node, const struct stat *st)
{
	struct record record = record_from_stat(st);

	record.id = node->record.id;
	record.origin = take(node->record.origin);
	node_replace_record(node, &record);
}

bool name_is_bound(const struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);

	return entry && entry->binding.node != BINDING_NONE;
}

void shared_drop_name(struct node *parent, const char *name, struct node *node)
{
	struct entry *entry = entry_find(parent, name);

	parent->folder->changes++;
	if (entry && entry->node == node)
		entry_set_node(entry, NULL);
}

int shared_remove_on_host(struct node *node, const char *path)
{
	const mode_t mode = node->record.mode;
	int r = S_ISREG(mode) ? shared_keep_version(node->tree, path, true) : 0;
	if (r < 0)
		return r;

	tree_unlock_for_io(node->tree, node);
	r = shared_host_remove(path, mode);
	tree_lock(node->tree);
	database_release(node->tree, path);
	return r;
}
