#include "fs/tree/lookup.h"

#include <limits.h>
#include <sys/param.h>

#include "fs/tree/base.h"
#include "fs/tree/events.h"
#include "fs/tree/folder.h"
#include "fs/tree/host_names.h"
#include "fs/tree/invalidation.h"
#include "fs/tree/node.h"
#include "fs/tree/shared_paths.h"
#include "fs/tree/visibility.h"
#include "lib/store/hostfile.h"

static void take_verdict(struct node *node, const struct verdict *verdict)
{
	enum access access = verdict->access;

	if (verdict->protected && access != ACCESS_UNREADABLE)
		access = ACCESS_READ_ONLY;
	/* Pages that were read under the old rule must go too. */
	if (node->access != access || node->ask != verdict->ask)
		invalidate_node(node, false);
	node->access = access;
	node->ask = verdict->ask;
	node->content_checked = verdict->check;
	node->as_committed = verdict->as_committed && access == ACCESS_STAGED && !verdict->rule;
}

/* Sets what the rules let the jail do with a stored node. Returns whether it may see it at all. */
static bool apply_rules(struct node *node, const struct node *parent, const char *name)
{
	const struct record *record = &node->record;
	const struct paths *paths = node->tree->paths;
	auto_free char *path = node_path(parent, name);
	struct verdict here = paths_decide_by_name(paths, path ? path : "/", record->mode);
	bool moved = record->origin && (!path || !streq(record->origin, path));
	struct verdict verdict = moved ? paths_decide_by_name(paths, record->origin, record->mode) : here;

	/* What an earlier run saw and changed stays the session's work, unless a rule hides it. */
	if (verdict.access == ACCESS_OUTSIDE && streq(verdict.rule, RULE_HOME "dotfiles"))
		verdict.access = ACCESS_STAGED;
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

void entry_lose_node(struct entry *entry)
{
	auto_node struct node *node = node_pin(entry->node);

	if (node->lookups) {
		invalidate_name(entry->parent, entry->name, true);
		event_for_loss(entry);
	}
	node->named = false;
	invalidate_node(entry->parent, false);
	invalidate_node(node, true);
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

static int resolve_absent(struct node *parent, const char *name)
{
	struct entry *entry = entry_find(parent, name);

	if (entry && entry->node)
		entry_lose_node(entry);
	return -ENOENT;
}

static bool is_same_host_file(const struct node *node, const struct visible_file *seen, bool watched)
{
	const struct record *old = &node->record;
	const struct record *now = &seen->record;

	if ((old->mode & S_IFMT) != (now->mode & S_IFMT) || old->id >= NODE_FIRST_FREE || node->gone)
		return false;
	if (S_ISDIR(now->mode))
		return true;
	if (old->host.ino != now->host.ino || old->host.dev != now->host.dev ||
	    (node->birth && node->birth != seen->birth))
		return false;
	if (S_ISLNK(now->mode))
		return streq(old->target, now->target);
	/* Without a watch nothing has invalidated the old pages, so changed bytes must come as a new node. */
	return watched || host_id_same_content(&old->host, &now->host);
}

static void rewatch_if_replaced(struct node *folder, const struct visible_file *seen)
{
	if (folder->record.host.ino != seen->record.host.ino ||
	    (folder->birth && folder->birth != seen->birth))
		folder_unwatch(folder->folder, folder->tree);
	folder->birth = seen->birth;
}

/* Updates a folder that has entries of the session's as well as the host's. */
static void follow_folder(struct node *node, const struct visible_file *seen)
{
	struct record *record = &node->record;
	const struct record *host = &seen->record;

	rewatch_if_replaced(node, seen);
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
	invalidate_node(node, false);
}

static void follow_file(struct node *node, struct visible_file *seen)
{
	const struct record *old = &node->record;
	struct record *now = &seen->record;
	bool same_bytes = host_id_untouched(&old->host, &now->host) && old->flags == now->flags &&
			  old->size == now->size;

	if (node->folder)
		rewatch_if_replaced(node, seen);
	node->birth = seen->birth;
	if (same_bytes && old->mode == now->mode && old->nlink == now->nlink)
		return;
	if (old->flags != now->flags || now->flags != RECORD_ON_HOST)
		node_drop_descriptors(node);
	if (node->folder)
		node->folder->counted = true;
	invalidate_node(node, same_bytes);
	event_for_node(node);
	now->origin = now->origin ? now->origin : take(node->record.origin);
	node_replace_record(node, now);
}

static struct node *load_linked(struct tree *tree, const struct host_id *host)
{
	auto_with(record_free) struct record stored = { 0 };

	if (!tree->has_linked || !tree->has_rows || rows_get_linked_node(tree->store, host, &stored) < 0 ||
	    !stored.mode)
		return NULL;
	/* A node in memory is newer than its row, and find_linked() has already rejected it. */
	return index_find(&tree->by_id, stored.id, NULL) ? NULL : node_new(tree, &stored);
}

/* The node that another name of this host file already leads to. A stored one comes before the host's. */
static struct node *find_linked(struct tree *tree, const struct visible_file *seen, bool watched)
{
	const struct host_id *host = &seen->record.host;
	struct node *unstored = NULL;
	struct node *node = NULL;

	if (!host_name_joins_others(&seen->record, &seen->verdict))
		return NULL;
	while ((node = index_find(&tree->by_host_ino, host->ino, node))) {
		if (node->gone || node->access != ACCESS_STAGED || node->ask)
			continue;
		if (node->record.id && host_id_same_file(&node->record.host, node->record.origin, host))
			return node_pin(node);
		if (is_same_host_file(node, seen, watched))
			unstored = node;
	}
	node = load_linked(tree, host);
	return node || !unstored ? node : node_pin(unstored);
}

/* The home and the project have their ids from the start, and a row once they have been changed. */
static struct node *new_host_node(struct tree *tree, const char *path, struct visible_file *seen)
{
	int64_t fixed = S_ISDIR(seen->record.mode) ? fixed_node_at(tree->project, path) : 0;
	struct node *node = NULL;

	if (fixed && node_load(tree, fixed, &node) == 0)
		return node;
	if (S_ISDIR(seen->record.mode) && !seen->record.origin)
		seen->record.origin = xstrdup(path);
	seen->record.id = fixed;
	node = node_new(tree, &seen->record);
	node->birth = seen->birth;
	if (node->folder)
		node->folder->made_up = !node->record.host.ino;
	return node;
}

/* Keeps the descriptor of @seen for a while. The kernel does not say when it opens a file, but it looks a
 * replaced one up first, so this lets a program read what it opened even if the host replaces it again. */
static void keep_lookup_fd(struct node *node, struct visible_file *seen)
{
	/* On another file system it would keep the user from unmounting. */
	if (!seen->fd || node->record.id || node->record.flags != RECORD_ON_HOST ||
	    node->record.host.ino != seen->record.host.ino || node_is_foreign(node))
		return;

	struct open_file *held =
		files_add(&node->tree->store->files, node_lookup_fd_key(node), seen->fd, false);
	seen->fd = 0;
	files_release(&held);
}

static int resolve_host(struct node *parent, const char *name, const char *path, struct visible_file *seen,
			struct node **ret)
{
	const struct entry *entry = entry_find(parent, name);
	struct node *known = entry ? entry->node : NULL;
	auto_node struct node *node = NULL;

	if (!seen->record.mode)
		return resolve_absent(parent, name);
	node = find_linked(parent->tree, seen, parent->folder->watch > 0);
	if (!node && known &&
	    is_same_host_file(known, seen, known->access == ACCESS_SHARED || parent->folder->watch > 0))
		node = node_pin(known);

	bool is_new = !node;
	if (is_new)
		node = new_host_node(parent->tree, path, seen);
	if (node->folder && node->record.id && node->record.host.ino)
		follow_folder(node, seen);
	else if (!node->record.id && !is_new)
		follow_file(node, seen);
	take_verdict(node, &seen->verdict);
	keep_lookup_fd(node, seen);

	int r = attach(parent, name, node);
	if (r == 0)
		*ret = take(node);
	return r;
}

static int look_at(struct node *parent, const char *path, int dir_fd, struct visible_file *ret)
{
	struct tree *tree = parent->tree;
	int r = 0;

	if (parent->folder->made_up) {
		if (is_visible_root(tree, path))
			r = visible_file_read(parent, path, dir_fd, ret);
		if (r == 0 && !ret->record.mode)
			made_up_describe(tree, path, ret);
		return r;
	}
	if (dir_fd >= 0)
		return visible_file_read(parent, path, dir_fd, ret);

	auto_free char *folder = path_parent(path);
	if (host_folder_lacks(parent, folder, path_name(path)) &&
	    !host_stand_in(tree->paths, path, &(struct record){ 0 }))
		return 0;
	r = visible_file_read(parent, path, dir_fd, ret);
	if (r == 0 && !ret->record.mode)
		host_folder_note_miss(parent, folder);
	return r;
}

/* A git index that the jail only refreshed goes once the host's has changed. */
static void drop_refreshed_index(struct entry *entry, struct node *index)
{
	/* History needs a number, but nobody did anything that the journal should list. */
	index->tree->store->counters.seq++;
	node_begin_change(index, NULL);
	index->writes->deleted = true;
	entry_bind(entry, NULL);
	if (entry->node)
		entry_lose_node(entry);
	else
		entry_set_node(entry, NULL);
	node_set_gone(index);
}

/* Whether a stored node stays, now that the host's side of it is known. */
static int stays_stored(struct node *stored, struct entry *entry, struct visible_file *seen)
{
	if (!stored->folder) {
		if (host_id_same_content(&stored->record.host, &seen->record.host))
			return 1;
		drop_refreshed_index(entry, stored);
		return 0;
	}
	if (S_ISDIR(seen->record.mode)) {
		stored->folder->made_up = !seen->record.host.ino;
		if (seen->record.host.ino)
			follow_folder(stored, seen);
		else
			stored->birth = seen->birth;
		return 1;
	}
	return record_is_anchor(&stored->record) ? folder_holds_something(stored) : 1;
}

static int resolve_stored(struct node *parent, const char *name, struct node *stored, struct node **ret)
{
	const char *origin = stored->record.origin;
	bool may_be_here = !parent->folder->made_up || (origin && is_visible_root(parent->tree, origin));

	if (stored->folder && stored->folder->made_up)
		stored->access = ACCESS_READ_ONLY;
	else if (!may_be_here || !apply_rules(stored, parent, name))
		return resolve_absent(parent, name);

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
	auto_with(visible_file_free) struct visible_file seen = { 0 };
	auto_node struct node *stored = NULL;

	int r = binding.node > 0 ? node_load(parent->tree, binding.node, &stored) : 0;
	if (r < 0 && r != -ENOENT)
		return r;
	if (stored && !record_is_open_folder(&stored->record) && !(stored->record.flags & RECORD_REFRESHED))
		return resolve_stored(parent, name, stored, ret);

	auto_free char *folder = folder_host_path(parent);
	if (!stored && (!folder || binding.node == BINDING_DELETED))
		return resolve_absent(parent, name);

	auto_free char *own = folder ? path_join(folder, name) : NULL;
	auto_free char *origin = stored && stored->folder ? xstrdup_or_null(stored->record.origin) : NULL;
	const char *path = stored && stored->folder ? origin : own;
	if (!path)
		return -EIO;

	bool in_place = own && streq(path, own);
	r = look_at(parent, path, in_place ? dir_fd : -1, &seen);
	if (changes != parent->folder->changes)
		return -EAGAIN;
	if (r == 0 && stored)
		r = stays_stored(stored, entry, &seen);
	if (r < 0 || (r > 0 && stored))
		return r < 0 ? r : resolve_stored(parent, name, stored, ret);
	if (!in_place || (!(parent->record.flags & RECORD_ON_HOST) && seen.verdict.access != ACCESS_SHARED))
		return resolve_absent(parent, name);
	if (seen.verdict.access == ACCESS_SHARED && is_side_file_of_own_database(parent, name))
		return resolve_absent(parent, name);
	if (ret_hiding_rule && !verdict_shows(&seen.verdict))
		*ret_hiding_rule = seen.verdict.rule;
	return resolve_host(parent, name, own, &seen, ret);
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

struct node *tree_cached_child(struct node *parent, const char *name)
{
	const struct entry *entry = entry_find(parent, name);
	struct node *node = entry ? entry->node : NULL;

	return node && node->lookups && !node->folder && node_timeout(node) >= FOREVER ? node_pin(node)
										       : NULL;
}

int tree_resolve(struct node *parent, const char *name, int dir_fd, struct node **ret)
{
	return resolve(parent, name, dir_fd, ret, NULL);
}

/* A lookup uses the attributes that the host's kernel has cached, and for the root of a network mount there
 * are none at first. This fetches them. */
static void ask_for_attributes(struct node *folder)
{
	auto_free char *path = folder_host_path(folder);
	struct stat st;

	tree_unlock_for_io(folder->tree, folder);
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
	return node->folder && !host_id_untouched(&before, &node->record.host);
}
