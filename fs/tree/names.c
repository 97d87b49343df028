/* The operations that make, link and remove a name. */
#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "fs/tree/quota.h"
#include "fs/tree/rules.h"
#include "fs/tree/share.h"

/* What ext4 allows. */
#define LINK_LIMIT 65000

static int check_absent(struct node *parent, const char *name)
{
	auto_node struct node *existing = NULL;
	int r = tree_resolve(parent, name, -1, &existing);

	if (r == 0)
		return -EEXIST;
	return r == -ENOENT && folder_is_reachable(parent) ? 0 : r;
}

static enum op op_for(mode_t mode)
{
	if (S_ISDIR(mode))
		return OP_MKDIR;
	return S_ISLNK(mode) ? OP_SYMLINK : OP_CREATE;
}

static struct node *new_node(struct node *parent, mode_t mode, const char *target)
{
	struct record record = record_new(mode, xstrdup_or_null(target));

	if (S_ISDIR(mode))
		record.mode |= parent->record.mode & S_ISGID;
	return node_new(parent->tree, &record);
}

int tree_make(struct node *parent, const char *name, mode_t mode, const char *target, int64_t command,
	      struct node **ret)
{
	bool shared = false;

	if (S_ISCHR(mode) || S_ISBLK(mode))
		return -EPERM;

	git_before_create(parent, name);

	int r = check_name_writable(parent, name, mode, command, &shared);
	if (r == 0)
		r = quota_admit(parent->tree, 0);
	if (r == 0 && shared && share_makes_on_host(parent, name))
		return share_make(parent, name, mode, command, ret);
	if (r == 0 && !S_ISDIR(mode))
		r = git_before_change(parent, name, NULL);
	if (r == 0)
		r = check_absent(parent, name);
	if (r < 0)
		return r;

	struct node *node = new_node(parent, mode, target);
	if (node->folder)
		git_adopt_folder(node, parent, name);
	journal_change(op_for(mode), parent, name, command);
	node_store_new(node);
	folder_add_name(parent, name, node);
	journal_set_node(node);
	git_note_name(parent, name, true);
	if (shared)
		share_note_emptied(node, false);
	if (node->folder)
		share_keep_deleted(node);
	*ret = node;
	return 0;
}

static bool holds_shared_files(const struct node *folder)
{
	auto_free char *path = node_path(folder, "");

	strings_foreach(pattern, paths_shared(folder->tree->paths)) {
		auto_free char *above = path_parent(*pattern);

		if (path && streq(above, path))
			return true;
	}
	return folder->access == ACCESS_SHARED;
}

int tree_make_unnamed(struct node *parent, mode_t mode, int64_t command, struct node **ret)
{
	struct tree *tree = parent->tree;

	/* It could not be linked to a shared name. Programs then make a named file, which can be renamed
	 * there. */
	if (holds_shared_files(parent))
		return -EOPNOTSUPP;

	int r = check_node_writable(parent, command) ?: quota_admit(tree, 0);
	if (r < 0)
		return r;

	struct node *node = new_node(parent, mode, NULL);
	node->birth = tree->store->counters.node++;
	committer_note_work(tree->committer);
	node->linkable = true;
	node_set_gone(node);
	*ret = node;
	return 0;
}

/* To the journal, the file is made at this moment, with all that it holds. */
static void give_first_name(struct node *node, struct node *parent, const char *name, int64_t command)
{
	auto_free char *path = node_path(parent, name);

	tree_journal(node->tree,
		     &(struct journal_entry){
			     .op = OP_CREATE, .command = command, .path = path, .bytes = node->record.size });
	node_set_named(node);
	node->writes->scratch = 0;
	node_store_new(node);
}

static int add_link(struct node *node, struct node *parent, const char *name, struct host_copy *copy,
		    int64_t command)
{
	auto_free char *path = node_path(parent, name);
	auto_free char *from = node_path(node, "");

	if (node->gone || node->record.nlink >= LINK_LIMIT)
		return node->gone ? -ENOENT : -EMLINK;
	tree_journal(node->tree, &(struct journal_entry){
					 .op = OP_LINK, .command = command, .path = path, .from = from });
	node_begin_change(node, copy);
	if (node->gone)
		return -ESTALE;
	node->record.nlink++;
	return 0;
}

int tree_link(struct node *node, struct node *parent, const char *name, int64_t command)
{
	auto_host_copy struct host_copy copy = { 0 };
	bool shared = false;

	int r = check_name_writable(parent, name, node->record.mode, command, &shared);
	if (r < 0)
		return r;
	/* As between file systems, where tools know to copy instead. */
	if (shared || node->access != ACCESS_STAGED)
		return -EXDEV;
	r = quota_admit(parent->tree, 0);
	if (r == 0)
		r = git_before_change(parent, name, NULL);
	if (r == 0)
		r = node_copy_up(node, false, &copy);
	if (r == 0)
		r = check_absent(parent, name);
	if (r == 0 && node->linkable)
		give_first_name(node, parent, name, command);
	else if (r == 0)
		r = add_link(node, parent, name, &copy, command);
	if (r < 0)
		return r;
	node->record.ctime = clock_ns(CLOCK_REALTIME);
	folder_add_name(parent, name, node);
	journal_set_node(node);
	git_note_name(parent, name, true);
	return 0;
}

int tree_remove(struct node *parent, const char *name, bool folder, int64_t command)
{
	auto_host_copy struct host_copy copy = { 0 };
	auto_node struct node *node = NULL;
	bool shared = false;

	int r = quota_admit_removal(parent->tree);
	if (r == 0 && !folder)
		r = git_before_change(parent, name, NULL);
	if (r >= 0)
		r = tree_resolve(parent, name, -1, &node);
	if (r < 0)
		return r;
	if (folder != S_ISDIR(node->record.mode))
		return folder ? -ENOTDIR : -EISDIR;
	r = check_name_writable(parent, name, node->record.mode, command, &shared);
	if (r == 0 || r == -ENAMETOOLONG)
		r = check_removable(node, command);
	if (r == 0 && share_destroys_on_host(node))
		return share_remove(parent, name, node, command);
	if (r == 0)
		r = folder ? check_empty(node) : node_copy_up(node, false, &copy);

	struct entry *entry = entry_of(parent, name, node);
	if (r < 0 || !entry)
		return r < 0 ? r : -ESTALE;
	journal_change(folder ? OP_RMDIR : OP_DELETE, parent, name, command);
	entry_unlink(entry, &copy);
	folder_touch(parent, folder ? -1 : 0);
	journal_set_node(node);
	git_note_name(parent, name, false);
	return 0;
}
