/* rename(), which moves an entry and copies nothing, however much lies below it. */
#include "fs/tree/batch.h"
#include "fs/tree/copy_up.h"
#include "fs/tree/git.h"
#include "fs/tree/listing.h"
#include "fs/tree/lookup.h"
#include "fs/tree/quota.h"
#include "fs/tree/rules.h"
#include "fs/tree/share.h"
#include "fs/tree/share_rename.h"

struct side {
	struct node *parent;
	const char *name;
	/* Pinned; NULL if the name is free. */
	struct node *node;
	struct host_copy copy;
	bool shared;
};

static void side_release(struct side *side)
{
	host_copy_drop(&side->copy);
	node_unpin(&side->node);
}

static int resolve_side(struct side *side)
{
	node_unpin(&side->node);

	int r = tree_resolve(side->parent, side->name, -1, &side->node);
	return r == -ENOENT && !side->parent->gone ? 0 : r;
}

static bool still_holds(const struct side *side)
{
	const struct entry *entry = entry_find(side->parent, side->name);

	if (side->node)
		return entry_of(side->parent, side->name, side->node);
	return folder_is_reachable(side->parent) && !(entry && entry->node);
}

/* A rule that names a path would not hold for the files of a folder that moves to or from there. EXDEV makes
 * mv move them one by one, and each is then checked. */
static int check_folder_may_move(const struct node *node, const struct side *to)
{
	if (!node || !node->folder)
		return 0;

	auto_free char *from_path = node_path(node, "");
	auto_free char *to_path = node_path(to->parent, to->name);
	if (!from_path || !to_path)
		return -ENOENT;
	if (path_below(node->tree->project->root, from_path) ||
	    path_below(node->tree->project->home, from_path))
		return -EBUSY;
	return node->folder->has_rules_below || paths_pin_folder(node->tree->paths, to_path) ? -EXDEV : 0;
}

static int check_rules(struct side *from, struct side *to, bool exchange, int64_t command)
{
	const mode_t mode = from->node->record.mode;

	int r = check_name_writable(from->parent, from->name, mode, command, &from->shared);
	if (r == 0)
		r = check_name_writable(to->parent, to->name, mode, command, &to->shared);
	if (r == 0)
		r = check_removable(from->node, command);
	if (r == 0 && to->node)
		r = check_removable(to->node, command);
	if (r == 0)
		r = check_folder_may_move(from->node, to);
	return r == 0 && exchange ? check_folder_may_move(to->node, from) : r;
}

static int check_replaceable(const struct node *node, struct node *old)
{
	if (!node->folder != !old->folder)
		return node->folder ? -ENOTDIR : -EISDIR;
	return old->folder ? check_empty(old) : 0;
}

static void begin_move(struct side *side)
{
	if (side->node->folder)
		folder_take_over(side->node);
	else
		node_begin_change(side->node, &side->copy);
	/* A linked file may have been stored through another of its names. */
	entry_cover(entry_find(side->parent, side->name), NULL);
	side->node->record.ctime = clock_ns(CLOCK_REALTIME);
}

static void leave(struct side *side)
{
	struct entry *entry = entry_find(side->parent, side->name);

	entry_bind(entry, NULL);
	entry_set_node(entry, NULL);
	folder_touch(side->parent, side->node->folder ? -1 : 0);
}

static void move(struct side *from, struct side *to, bool exchange, int64_t command)
{
	auto_free char *from_path = node_path(from->parent, from->name);
	auto_free char *to_path = node_path(to->parent, to->name);

	tree_journal(from->parent->tree, &(struct journal_entry){ .op = OP_RENAME,
								  .command = command,
								  .path = to_path,
								  .from = from_path,
								  .detail = exchange ? "exchange" : NULL });
	begin_move(from);
	if (exchange) {
		begin_move(to);
		leave(to);
	} else if (to->node) {
		entry_unlink(entry_find(to->parent, to->name), &to->copy);
		folder_touch(to->parent, to->node->folder ? -1 : 0);
	}
	leave(from);
	folder_add_name(to->parent, to->name, from->node);
	if (exchange)
		folder_add_name(from->parent, from->name, to->node);
	journal_set_node(from->node);
}

/* Returns 1 if what arrives is only a refreshed git index. */
static int resolve_both(struct side *from, struct side *to)
{
	int r = git_before_change(from->parent, from->name, NULL);

	if (r == 0)
		r = resolve_side(from);
	if (r < 0 || !from->node)
		return r < 0 ? r : -ENOENT;

	int refreshed = git_before_change(to->parent, to->name, from->node);
	r = refreshed < 0 ? refreshed : resolve_side(to);
	return r < 0 ? r : refreshed;
}

int tree_rename(struct node *parent, const char *name, struct node *new_parent, const char *new_name,
		unsigned flags, int64_t command)
{
	auto_with(side_release) struct side from = { parent, name };
	auto_with(side_release) struct side to = { new_parent, new_name };
	const bool exchange = flags & RENAME_EXCHANGE;

	if (flags & ~(RENAME_EXCHANGE | RENAME_NOREPLACE))
		return -EINVAL;

	int r = quota_admit_entry(parent->tree);
	int refreshed = r < 0 ? r : resolve_both(&from, &to);
	if (refreshed < 0)
		return refreshed;
	if (to.node ? flags & RENAME_NOREPLACE : exchange)
		return to.node ? -EEXIST : -ENOENT;
	if (to.node == from.node)
		return 0;
	r = check_rules(&from, &to, exchange, command);
	if (r == 0 && to.node && !exchange)
		r = check_replaceable(from.node, to.node);
	to.shared = r == 0 && to.shared && share_takes_name(new_parent, new_name);
	if (r == 0 && (to.shared || share_destroys_on_host(from.node) || (from.shared && from.node->folder)))
		return exchange ? -EINVAL
				: share_rename(&(struct share_move){ from.node, parent, name, new_parent,
								     new_name, to.node, command },
					       to.shared);
	if (r == 0)
		r = node_copy_up(from.node, false, &from.copy);
	if (r == 0 && to.node && !refreshed)
		r = node_copy_up(to.node, false, &to.copy);
	if (r < 0 || !still_holds(&from) || !still_holds(&to))
		return r < 0 ? r : -ESTALE;

	/* A refreshed index only stands in for the host's, which gets no base and shows again when it
	 * changes. */
	if (refreshed && !exchange && to.node && !to.node->record.id) {
		entry_set_node(entry_find(to.parent, to.name), NULL);
		node_set_gone(to.node);
		node_unpin(&to.node);
	}
	move(&from, &to, exchange, command);
	if (refreshed && !exchange)
		git_mark_refreshed(from.node);
	git_note_name(parent, name, exchange);
	git_note_name(new_parent, new_name, true);
	return 0;
}
