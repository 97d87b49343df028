#include "fs/tree/share_rename.h"

#include "fs/tree/batch.h"
#include "fs/tree/committer.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/share.h"
#include "fs/tree/shared_database.h"
#include "fs/tree/shared_host.h"
#include "fs/tree/shared_paths.h"
#include "fs/tree/shared_steps.h"

/* The kernel holds back write() during a rename, but not a mapped page. If one came, the copy is made again.
 */
static int publish(struct node *node, const char *path, struct stat *ret)
{
	for (;;) {
		auto_with(record_free) struct record record = record_copy(&node->record);

		if (!record.origin)
			record.origin = node_origin(node);
		tree_unlock_for_io(node->tree, NULL);
		int r = shared_host_replace(node->tree, &record, path, ret);
		tree_lock(node->tree);
		if (r < 0 || !node->record.id || node->record.ctime == record.ctime)
			return r;
	}
}

/* Takes back the staged deletion or replacement of a name, whose file on the host has just been replaced. */
static void unstage_name(struct node *parent, const char *name, struct node *old)
{
	struct entry *entry = entry_find(parent, name);

	if (entry && old && old->record.id && entry->node == old)
		entry_unlink(entry, NULL);
	if (name_is_bound(parent, name))
		entry_return_to_host(entry_find(parent, name));
}

static void arrive_shared(const struct share_move *move, const char *to)
{
	unstage_name(move->new_parent, move->new_name, move->old);
	if (move->old) {
		shared_drop_name(move->new_parent, move->new_name, move->old);
		node_set_gone(move->old);
	}
	/* The event for the old name may have been followed already. */
	node_set_named(move->node);
	move->node->birth = 0;
	move->node->access = ACCESS_SHARED;
	move->new_parent->folder->changes++;
	free(take(move->node->record.origin));
	entry_set_node(entry_get(move->new_parent, move->new_name), move->node);
	database_release(move->node->tree, to);
}

/* Keeps what the new name has, and notes whether all that will be there is this run's. */
static int prepare_arrival(const struct share_move *move, const char *to)
{
	struct tree *tree = move->node->tree;
	struct shared_path *known = shared_path_get(tree, to);
	const bool is_bound_now = name_is_bound(move->new_parent, move->new_name);
	const bool was_free = known->made || (!move->old && !is_bound_now);

	int r = shared_keep_version(tree, to, true);
	known->made = was_free && (move->node->access != ACCESS_SHARED || share_destroys_on_host(move->node));
	return r == 0 && is_bound_now ? tree_flush(tree, false) : r;
}

static int move_within_shared(const struct share_move *move, const char *from, const char *to)
{
	struct tree *tree = move->node->tree;
	int r = shared_keep_version(tree, from, false) ?: prepare_arrival(move, to);
	if (r < 0)
		return r;

	tree_unlock_for_io(tree, move->node);
	r = shared_host_rename(from, to);
	tree_lock(tree);
	if (r < 0)
		return r;
	journal_shared(tree, OP_RENAME, to, from, move->command);
	shared_drop_name(move->parent, move->name, move->node);
	database_release(tree, from);
	arrive_shared(move, to);
	return 0;
}

/* The staged file is deleted, and its node, which the kernel moves to the new name, becomes the host's. */
static int move_into_shared(const struct share_move *move, const char *from, const char *to)
{
	struct node *node = move->node;
	struct stat st;

	if (node->record.nlink > 1 || node->record.flags & (RECORD_SCRUBBED | RECORD_SUBSTITUTED) ||
	    node_needs_consent(node))
		return -EXDEV;

	int r = prepare_arrival(move, to);
	if (r == 0)
		r = entry_of(move->parent, move->name, node) ? publish(node, to, &st) : -ESTALE;
	if (r < 0)
		return r;
	journal_shared(node->tree, OP_RENAME, to, from, move->command);

	struct entry *entry = entry_of(move->parent, move->name, node);
	if (!entry)
		return -ESTALE;
	entry_unlink(entry, NULL);
	folder_touch(move->parent, 0);
	if (node->record.id)
		batch_node(node->tree, &(struct record){ node->record.id });
	node->writes->deleted = false;
	node_set_id(node, 0);
	arrive_shared(move, to);
	invalidate_node(node, true);
	shared_set_host_state(node, &st);
	return 0;
}

/* The node takes its bytes into the store and becomes a file that the session made. */
static int move_out_of_shared(const struct share_move *move, const char *from, const char *to)
{
	auto_host_copy struct host_copy copy = { 0 };
	auto_host_copy struct host_copy replaced = { 0 };
	struct node *node = move->node;

	int r = node_copy_up(node, true, &copy);
	if (r == 0 && move->old)
		r = node_copy_up(move->old, false, &replaced);
	if (r == 0 && (!copy.made || (move->old && !entry_of(move->new_parent, move->new_name, move->old))))
		r = -ESTALE;
	if (r == 0)
		r = shared_remove_on_host(node, from);
	if (r < 0)
		return r;
	journal_shared(node->tree, OP_RENAME, to, from, move->command);
	shared_drop_name(move->parent, move->name, node);
	if (move->old && entry_of(move->new_parent, move->new_name, move->old))
		entry_unlink(entry_find(move->new_parent, move->new_name), &replaced);

	struct record own = node->record;
	own.flags = 0;
	own.nlink = 1;
	own.content = copy.content;
	own.host = (struct host_id){ 0 };
	own.origin = own.target = NULL;
	copy.made = false;
	node_replace_record(node, &own);
	node_set_named(node);
	node->access = ACCESS_STAGED;
	node_write_state(node)->sealed = own.content.length;
	node_store_new(node);
	folder_add_name(move->new_parent, move->new_name, node);
	git_note_name(move->new_parent, move->new_name, true);
	return 0;
}

int share_rename(const struct share_move *move, bool to_shared)
{
	auto_free char *from = node_path(move->parent, move->name);
	auto_free char *to = node_path(move->new_parent, move->new_name);

	/* mv then copies, file by file. */
	if (!from || !to || !S_ISREG(move->node->record.mode))
		return -EXDEV;
	if (!to_shared)
		return move_out_of_shared(move, from, to);
	return (move->node->access == ACCESS_SHARED ? move_within_shared : move_into_shared)(move, from, to);
}
