/* From a name to its node. Every lookup asks the host afresh, so this is also how the tree follows the host:
 * a watch only has to look a name up again. */
#include <limits.h>
#include <sys/param.h>

#include "fs/tree/state.h"
#include "lib/store/hostfile.h"

static void take_verdict(struct node *node, const struct verdict *verdict)
{
	enum access access = verdict->access;

	if (verdict->protected && access != ACCESS_UNREADABLE)
		access = ACCESS_READ_ONLY;
	/* Pages that were read under the old rule must go too. */
	if (node->access != access || node->ask != verdict->ask)
		tree_stale_node(node, false);
	node->access = access;
	node->ask = verdict->ask;
}

/* Sets what the rules let the jail do with a stored node. Returns whether it may see it at all. */
static bool apply_rules(struct node *node, const struct node *parent, const char *name)
{
	const struct record *record = &node->record;
	const struct paths *paths = node->tree->paths;
	auto_free char *path = node_path(parent, name);
	struct verdict here = paths_decide(paths, path ? path : "/", record->mode);
	bool moved = record->origin && (!path || !streq(record->origin, path));
	struct verdict verdict = moved ? paths_decide(paths, record->origin, record->mode) : here;

	if (record->origin && !verdict_shows(&verdict))
		return false;
	/* What the session made is its own, whatever its name. */
	if (!record->origin)
		verdict = (struct verdict){ here.access == ACCESS_READ_ONLY ? ACCESS_READ_ONLY
									    : ACCESS_STAGED };
	if (verdict.access == ACCESS_SHARED)
		verdict.access = ACCESS_STAGED;
	verdict.protected |= here.protected;
	take_verdict(node, &verdict);
	return true;
}

void node_place(struct node *node, struct entry *entry)
{
	const struct tree *tree = node->tree;

	entry_set_node(entry, node);
	if (!node->folder)
		return;

	auto_free char *path = node_path(node, "");
	const char *git_dir = tree->project->git_common_dir;
	node->folder->in_git =
		entry->parent->folder->in_git || streq(entry->name, ".git") ||
		(path && git_dir && (streq(path, git_dir) || streq(path, tree->project->git_dir)));
	node->folder->pinned = path && paths_pin_folder(tree->paths, path);
}

void entry_lose_node(struct entry *entry)
{
	auto_node struct node *node = node_pin(entry->node);

	if (node->lookups)
		tree_stale_name(entry->parent, entry->name, true);
	tree_stale_node(entry->parent, false);
	tree_stale_node(node, true);
	entry_set_node(entry, NULL);
	if (!node->entries && (!node->record.id || node->folder))
		node_set_gone(node);
}

static int attach(struct node *parent, const char *name, struct node *node)
{
	struct entry *entry = entry_find(parent, name);

	if (entry && entry->node == node)
		return 0;
	if (entry && entry->node)
		entry_lose_node(entry);
	/* A folder has one name, and cannot lie in itself. Only another writer or damage can ask for that. */
	for (const struct node *above = parent; node->folder && above;
	     above = above->entries ? above->entries->parent : NULL)
		if (above == node)
			return -EIO;
	if (node->folder && node->entries)
		entry_lose_node(node->entries);
	node_set_named(node);
	node_place(node, entry_get(parent, name));
	return 0;
}

static int settle_absent(struct node *parent, const char *name)
{
	struct entry *entry = entry_find(parent, name);

	if (entry && entry->node)
		entry_lose_node(entry);
	return -ENOENT;
}

static bool is_same_host_file(const struct node *node, const struct sight *sight, bool watched)
{
	const struct record *old = &node->record;
	const struct record *now = &sight->record;

	if ((old->mode & S_IFMT) != (now->mode & S_IFMT) || old->id >= NODE_FIRST_FREE || node->gone)
		return false;
	if (S_ISDIR(now->mode))
		return true;
	if (old->host.ino != now->host.ino || old->host.dev != now->host.dev ||
	    (node->birth && node->birth != sight->birth))
		return false;
	if (S_ISLNK(now->mode))
		return streq(old->target, now->target);
	/* With no event to act on, only a new node is sure to come with no stale pages. */
	return watched || host_id_same_content(&old->host, &now->host);
}

static void rewatch_if_replaced(struct node *folder, const struct sight *sight)
{
	if (folder->record.host.ino != sight->record.host.ino ||
	    (folder->birth && folder->birth != sight->birth))
		folder_unwatch(folder->folder, folder->tree);
	folder->birth = sight->birth;
}

/* Updates a folder that has entries of the session's as well as the host's. */
static void follow_folder(struct node *node, const struct sight *sight)
{
	struct record *record = &node->record;
	const struct record *host = &sight->record;

	rewatch_if_replaced(node, sight);
	record->host.dev = host->host.dev;
	node->folder->host_links = host->nlink;
	if (host_id_untouched(&record->host, &host->host) &&
	    (record->mode == host->mode || !record_is_anchor(record)))
		return;
	if (record_is_anchor(record))
		record->mode = host->mode;
	if (record->host.mtime != host->mtime)
		record->mtime =
			record->mtime == record->host.mtime ? host->mtime : MAX(record->mtime, host->mtime);
	record->ctime = MAX(record->ctime, host->ctime);
	record->host = host->host;
	node->folder->counted = false;
	tree_stale_node(node, false);
}

static void follow_file(struct node *node, struct sight *sight)
{
	const struct record *old = &node->record;
	struct record *now = &sight->record;
	bool same_bytes = host_id_untouched(&old->host, &now->host) && old->flags == now->flags &&
			  old->size == now->size;

	if (node->folder)
		rewatch_if_replaced(node, sight);
	node->birth = sight->birth;
	if (same_bytes && old->mode == now->mode && old->nlink == now->nlink)
		return;
	if (old->flags != now->flags || now->flags != RECORD_ON_HOST)
		node_drop_descriptors(node);
	if (node->folder)
		node->folder->counted = true;
	tree_stale_node(node, same_bytes);
	now->origin = now->origin ? now->origin : take(node->record.origin);
	node_replace_record(node, now);
}

static struct node *load_linked(struct tree *tree, const struct host_id *host)
{
	auto_with(record_free) struct record stored = { 0 };

	if (!tree->has_linked || !tree->has_rows || rows_get_linked_node(tree->store, host, &stored) < 0 ||
	    !stored.mode)
		return NULL;
	/* If it is in memory, that is newer than the row and has been passed over. */
	return index_find(&tree->by_id, stored.id, NULL) ? NULL : node_new(tree, &stored);
}

/* The node that another name of this host file already leads to. A stored one comes before the host's. */
static struct node *find_linked(struct tree *tree, const struct sight *sight, bool watched)
{
	const struct host_id *host = &sight->record.host;
	struct node *unstored = NULL;
	struct node *node = NULL;

	if (S_ISDIR(sight->record.mode) || sight->record.nlink < 2 ||
	    sight->verdict.access != ACCESS_STAGED || sight->verdict.protected || sight->verdict.ask)
		return NULL;
	while ((node = index_find(&tree->by_host_ino, host->ino, node))) {
		if (node->gone || node->access != ACCESS_STAGED || node->ask)
			continue;
		if (node->record.id && host_id_same_content(&node->record.host, host))
			return node_pin(node);
		if (is_same_host_file(node, sight, watched))
			unstored = node;
	}
	node = load_linked(tree, host);
	return node || !unstored ? node : node_pin(unstored);
}

/* The home and the project have their ids from the start, and a row once they have been changed. */
static struct node *new_host_node(struct tree *tree, const char *path, struct sight *sight)
{
	int64_t fixed = S_ISDIR(sight->record.mode) ? fixed_node_at(tree->project, path) : 0;
	struct node *node = NULL;

	if (fixed && node_load(tree, fixed, &node) == 0)
		return node;
	if (S_ISDIR(sight->record.mode) && !sight->record.origin)
		sight->record.origin = xstrdup(path);
	sight->record.id = fixed;
	node = node_new(tree, &sight->record);
	node->birth = sight->birth;
	if (node->folder)
		node->folder->made_up = !node->record.host.ino;
	return node;
}

static int settle_host(struct node *parent, const char *name, const char *path, struct sight *sight,
		       struct node **ret)
{
	const struct entry *entry = entry_find(parent, name);
	struct node *known = entry ? entry->node : NULL;
	auto_node struct node *node = NULL;

	if (!sight->record.mode)
		return settle_absent(parent, name);
	node = find_linked(parent->tree, sight, parent->folder->watch > 0);
	if (!node && known &&
	    is_same_host_file(known, sight, known->access == ACCESS_SHARED || parent->folder->watch > 0))
		node = node_pin(known);

	bool is_new = !node;
	if (is_new)
		node = new_host_node(parent->tree, path, sight);
	if (node->folder && node->record.id && node->record.host.ino)
		follow_folder(node, sight);
	else if (!node->record.id && !is_new)
		follow_file(node, sight);
	take_verdict(node, &sight->verdict);
	node_hold_name(node, sight);

	int r = attach(parent, name, node);
	if (r == 0)
		*ret = take(node);
	return r;
}

static int look_at(struct node *parent, const char *path, int dir_fd, struct sight *ret)
{
	struct tree *tree = parent->tree;
	int r = 0;

	if (!parent->folder->made_up || skeleton_is_root(tree, path))
		r = sight_take(parent, path, dir_fd, ret);
	if (r == 0 && !ret->record.mode && parent->folder->made_up)
		skeleton_describe(tree, path, ret);
	return r;
}

/* Whether a stored node stays, now that the host's side of it is known. */
static int outlasts_host(struct node *stored, struct entry *entry, struct sight *sight)
{
	if (!stored->folder) {
		if (host_id_same_content(&stored->record.host, &sight->record.host))
			return 1;
		git_drop_refreshed(entry, stored);
		return 0;
	}
	if (S_ISDIR(sight->record.mode)) {
		stored->folder->made_up = !sight->record.host.ino;
		if (sight->record.host.ino)
			follow_folder(stored, sight);
		else
			stored->birth = sight->birth;
		return 1;
	}
	return record_is_anchor(&stored->record) ? folder_holds_something(stored) : 1;
}

static int settle_stored(struct node *parent, const char *name, struct node *stored, struct node **ret)
{
	const char *origin = stored->record.origin;
	bool may_be_here = !parent->folder->made_up || (origin && skeleton_is_root(parent->tree, origin));

	if (stored->folder && stored->folder->made_up)
		stored->access = ACCESS_READ_ONLY;
	else if (!may_be_here || !apply_rules(stored, parent, name))
		return settle_absent(parent, name);

	int r = attach(parent, name, stored);
	if (r == 0)
		*ret = node_pin(stored);
	return r;
}

/* -EAGAIN if the folder changed while the lock was let go. */
static int try_resolve(struct node *parent, const char *name, int dir_fd, struct node **ret,
		       const char **ret_hiding_rule)
{
	struct entry *entry = entry_find(parent, name);
	const struct binding binding = entry ? entry->binding : NO_BINDING;
	const unsigned changes = parent->folder->changes;
	auto_with(sight_free) struct sight sight = { 0 };
	auto_node struct node *stored = NULL;

	int r = binding.node > 0 ? node_load(parent->tree, binding.node, &stored) : 0;
	if (r < 0 && r != -ENOENT)
		return r;
	if (stored && !record_is_open_folder(&stored->record) && !(stored->record.flags & RECORD_REFRESHED))
		return settle_stored(parent, name, stored, ret);

	auto_free char *folder = folder_host_path(parent);
	if (!stored && (!folder || binding.node == BINDING_DELETED))
		return settle_absent(parent, name);

	auto_free char *own = folder ? path_join(folder, name) : NULL;
	auto_free char *path = xstrdup_or_null(stored && stored->folder ? stored->record.origin : own);
	if (!path)
		return -EIO;

	bool in_place = own && streq(path, own);
	r = look_at(parent, path, in_place ? dir_fd : -1, &sight);
	if (changes != parent->folder->changes)
		return -EAGAIN;
	if (r == 0 && stored)
		r = outlasts_host(stored, entry, &sight);
	if (r < 0 || (r > 0 && stored))
		return r < 0 ? r : settle_stored(parent, name, stored, ret);
	if (!in_place || (!(parent->record.flags & RECORD_ON_HOST) && sight.verdict.access != ACCESS_SHARED))
		return settle_absent(parent, name);
	if (ret_hiding_rule && !verdict_shows(&sight.verdict))
		*ret_hiding_rule = sight.verdict.rule;
	return settle_host(parent, name, own, &sight, ret);
}

static int resolve(struct node *parent, const char *name, int dir_fd, struct node **ret,
		   const char **ret_hiding_rule)
{
	auto_node struct node *node = NULL;

	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	if (!parent->folder)
		return -ENOTDIR;
	if (parent->gone)
		return -ENOENT;
	folder_watch(parent);

	int r;
	do {
		r = folder_load(parent);
		if (r == 0)
			r = try_resolve(parent, name, dir_fd, &node, ret_hiding_rule);
	} while (r == -EAGAIN);
	if (r == 0 && node->folder)
		r = folder_count_links(node);
	if (r == 0)
		*ret = take(node);
	return r;
}

int tree_lookup(struct node *parent, const char *name, struct node **ret, const char **ret_hiding_rule)
{
	*ret_hiding_rule = NULL;
	return resolve(parent, name, -1, ret, ret_hiding_rule);
}

int tree_resolve(struct node *parent, const char *name, int dir_fd, struct node **ret)
{
	return resolve(parent, name, dir_fd, ret, NULL);
}

/* A lookup takes what the kernel has cached of a mount's root, which at first is nothing. */
static void ask_for_attributes(struct node *folder)
{
	auto_free char *path = folder_host_path(folder);
	struct stat st;

	tree_step_out(folder->tree, folder);
	stat_without_links(path, &st);
	tree_lock(folder->tree);
}

bool tree_revalidate(struct node *node)
{
	const struct host_id before = node->record.host;
	auto_node struct node *found = NULL;

	if (node->entries && (node_timeout(node) < FOREVER || (node->folder && !node->folder->counted))) {
		auto_node struct node *parent = node_pin(node->entries->parent);
		auto_free char *name = xstrdup(node->entries->name);

		if (node->folder && node_is_foreign(node))
			ask_for_attributes(node);
		if (node->folder)
			folder_watch(node);
		tree_resolve(parent, name, -1, &found);
	}
	return !host_id_untouched(&before, &node->record.host);
}
