#include "tools/git/replay.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/renames.h"
#include "tools/ui/terminal.h"

/* Commits that the session made on @anchor are made again on @onto. Both are the same if nothing moves. */
struct replay {
	struct work *work;
	const struct replay_options *options;
	struct oid anchor;
	struct oid onto;
};

static struct oid carried_name(const struct work *work, const struct oid *id)
{
	const struct own_commit *own = work_commit(work, id);

	return own && own->carried ? own->becomes : *id;
}

static int new_parent(const struct replay *replay, const struct oid *parent, struct oid *ret)
{
	struct repo *repo = replay->work->repo;

	*ret = carried_name(replay->work, parent);
	if (work_commit(replay->work, parent) || oid_equal(&replay->anchor, &replay->onto))
		return 0;

	/* Both sides may have pulled the same commits since the anchor. */
	int r = oid_equal(parent, &replay->anchor) ? 1 : commit_descends(repo, &replay->onto, parent);
	if (r > 0)
		r = commit_descends(repo, parent, &replay->anchor);
	if (r > 0)
		*ret = replay->onto;
	return r < 0 ? r : 0;
}

static void rename_submodule(const struct replay_options *options, struct git_entry *entry)
{
	for (size_t i = 0; entry->mode == MODE_SUBMODULE && i < options->inner_count; i++)
		entry->id = carried_name(options->inner[i], &entry->id);
}

static int conflict(const struct own_commit *own, const char *path)
{
	auto_free char *subject = commit_subject(own->commit.message);

	return fail(-EBADE, "the session's commit %.12s (%s) conflicts with your commits in '%s'",
		    own->id.hex, subject, path);
}

enum commit_visibility {
	SIGHT_NONE,
	/* The session has changed the host's present file further. */
	SIGHT_BUILT_ON,
	/* The host's file is the one that the session ends with. */
	SIGHT_SAME,
};

static enum commit_visibility sight_of(const struct replay *replay, const char *name)
{
	struct view *view = replay->work->files->view;
	auto_free char *path = path_join(replay->work->root, name);
	const struct record *seen = view_base(view, path);

	if (seen)
		return replay->options->after_apply && view_host_moved(view, path, seen) == 0 ? SIGHT_BUILT_ON
											      : SIGHT_NONE;
	if (view_stat(view, path, &seen) < 0 || S_ISDIR(seen->mode) ||
	    (!seen->mode && repo_flag(replay->work->repo, "core.sparsecheckout", false)))
		return SIGHT_NONE;
	return view_host_moved(view, path, seen) == 0 ? SIGHT_SAME : SIGHT_NONE;
}

/* Turns @edit into what it does to @mine. Steps towards a file that the host has committed already are moot.
 * Returns 0, 1 for a conflict, or -errno. */
static int move_edit(const struct replay *replay, const struct git_entry *mine, struct entry_edit *edit)
{
	bool may_be_moot = replay->options->on_head && !entry_equal(mine, &edit->before);
	enum commit_visibility sight = may_be_moot ? sight_of(replay, edit->path) : SIGHT_NONE;
	int r = sight == SIGHT_SAME ? 1
				    : entry_merge_at(replay->work->repo, edit->path, &edit->before, mine,
						     &edit->after, replay->options->favor, &edit->after);

	if (r <= 0 || sight == SIGHT_NONE)
		return r;
	edit->after = *mine;
	return 0;
}

bool replay_withholds(const struct work *work, const struct replay_options *options, const char *name)
{
	auto_free char *path = options->rules ? path_join(work->root, name) : NULL;

	return path && paths_decide(options->rules, path, S_IFREG).substitute;
}

/* Returns how many of @edits it dropped. */
static size_t drop_withheld(const struct replay *replay, struct entry_edits *edits)
{
	size_t kept = 0;

	for (size_t i = 0; i < edits->count; i++)
		if (replay_withholds(replay->work, replay->options, edits->items[i].path))
			free(edits->items[i].path);
		else
			edits->items[kept++] = edits->items[i];

	const size_t dropped = edits->count - kept;
	edits->count = kept;
	return dropped;
}

/* The session has renamed a file that the host has edited: those edits go to the new name. */
static int follow_sessions_rename(const struct replay *replay, struct renames *renames,
				  struct entry_edits *edits, struct entry_edit *old,
				  const struct git_entry *mine)
{
	const char *name = NULL;
	struct git_entry merged;
	int r = renames_follow(renames, old->path, &name);
	const struct entry_edit *new = name ? entry_edits_find(edits, name) : NULL;

	if (r < 0 || !new)
		return r;
	r = entry_merge_at(replay->work->repo, old->path, &old->before, mine, &new->after,
			   replay->options->favor, &merged);
	if (r == 0) {
		edits->items[new - edits->items].after = merged;
		old->before = *mine;
	}
	return r < 0 ? r : 0;
}

/* The reverse; gives the name that @edit is now for, or NULL. Only a sync moves the session's file along, so
 * only a sync may do so in its commits. */
static int follow_hosts_rename(struct renames *renames, const struct entry_edits *edits,
			       struct entry_edit *edit, const char **ret)
{
	const char *name = NULL;
	struct git_entry mine;
	int r = renames_follow(renames, edit->path, &name);

	if (r < 0 || !name || entry_edits_find(edits, name))
		return r;
	r = tree_lookup(renames->repo, &renames->after, name, &mine)
		    ?: entry_merge_at(renames->repo, name, &edit->before, &mine, &edit->after, MERGE_MARKERS,
				      &edit->after);
	if (r == 0) {
		edit->before = mine;
		*ret = name;
	}
	return r < 0 ? r : 0;
}

/* Rewrites @edits, which lead from the tree @from to @own's, so that they fit the names in the tree @to. */
static int follow_renames(const struct replay *replay, const struct own_commit *own, const struct oid *from,
			  const struct oid *to, struct entry_edits *edits)
{
	struct repo *repo = replay->work->repo;
	auto_renames struct renames sessions = { repo, *from, own->commit.tree };
	auto_renames struct renames hosts = { repo, *from, *to };
	auto_free const char **names = xalloc((edits->count + 1) * sizeof(*names));
	int r = 0;

	for (size_t i = 0; r == 0 && i < edits->count; i++) {
		struct entry_edit *edit = &edits->items[i];
		struct git_entry mine;

		r = tree_lookup(repo, to, edit->path, &mine);
		if (r < 0 || !S_ISREG(edit->before.mode) || entry_equal(&mine, &edit->before))
			continue;
		if (mine.mode && !edit->after.mode)
			r = follow_sessions_rename(replay, &sessions, edits, edit, &mine);
		else if (!mine.mode && edit->after.mode && replay->options->for_session)
			r = follow_hosts_rename(&hosts, edits, edit, &names[i]);
	}
	for (size_t i = 0; i < edits->count; i++)
		if (names[i]) {
			free(edits->items[i].path);
			edits->items[i].path = xstrdup(names[i]);
		}
	entry_edits_sort(edits);
	return r;
}

/* Makes on the commit @to what @own changed against the commit @from. Returns whether that leaves nothing of
 * a commit that did change something, or -errno. */
static int move_changes(const struct replay *replay, const struct own_commit *own, const struct oid *from,
			const struct oid *to, struct oid *ret_tree)
{
	struct repo *repo = replay->work->repo;
	auto_entry_edits struct entry_edits edits = { 0 };
	struct oid from_tree;
	struct oid to_tree;
	int r = commit_tree(repo, from, &from_tree);

	if (r == 0)
		r = commit_tree(repo, to, &to_tree);
	if (r == 0)
		r = tree_compare(repo, &from_tree, &own->commit.tree, &edits);
	if (r < 0)
		return r;

	const bool changes_something = edits.count;
	if (!drop_withheld(replay, &edits) && oid_equal(from, to) && !replay->options->inner_count) {
		*ret_tree = own->commit.tree;
		return 0;
	}
	r = follow_renames(replay, own, &from_tree, &to_tree, &edits);
	for (size_t i = 0; r == 0 && i < edits.count; i++) {
		struct entry_edit *edit = &edits.items[i];
		struct git_entry mine;

		rename_submodule(replay->options, &edit->before);
		rename_submodule(replay->options, &edit->after);
		r = tree_lookup(repo, &to_tree, edit->path, &mine);
		if (r == 0)
			r = move_edit(replay, &mine, edit);
		if (r > 0)
			return conflict(own, edit->path);
	}
	if (r == 0)
		r = tree_edit(repo, &to_tree, &edits, ret_tree);
	if (r < 0)
		return r == -EDECISION ? -EBADE : r;
	return changes_something && oid_equal(ret_tree, &to_tree);
}

static int replay_commit(const struct replay *replay, struct own_commit *own)
{
	static const struct oid none;
	const struct commit *old = &own->commit;
	auto_free struct oid *parents = xresize(NULL, old->parent_count + 1, sizeof(*parents));
	struct commit new = *old;
	/* The parent to take the changes against: the first that is no longer the same. */
	size_t lead = 0;
	bool moved = false;
	int r = 0;

	new.parents = parents;
	for (size_t i = old->parent_count; r == 0 && i-- > 0;) {
		r = new_parent(replay, &old->parents[i], &parents[i]);
		if (r == 0 && !oid_equal(&parents[i], &old->parents[i])) {
			lead = i;
			moved = true;
		}
	}
	if (!old->parent_count) {
		parents[0] = oid_is_set(&replay->anchor) ? none : replay->onto;
		moved = oid_is_set(&parents[0]);
		new.parent_count = moved;
	}
	if (r == 0 && (moved || replay->options->inner_count || replay->options->rules))
		r = move_changes(replay, own, old->parent_count ? &old->parents[lead] : &none, &parents[lead],
				 &new.tree);
	if (r < 0)
		return r;

	own->carried = true;
	own->becomes = own->id;
	if (r > 0 && new.parent_count == 1)
		own->becomes = parents[0];
	else if (moved || replay->options->sign || !oid_equal(&new.tree, &old->tree))
		return commit_write(replay->work->repo, &new, replay->options->sign, &own->becomes);
	return 0;
}

static void mark_ancestors(struct work *work, const struct oid *tip)
{
	struct own_commit *last = NULL;

	for (struct own_commit *own = work->commits; own; own = own->hh.next) {
		own->marked = oid_equal(&own->id, tip);
		last = own;
	}
	for (const struct own_commit *own = last; own; own = own->hh.prev)
		for (size_t i = 0; own->marked && i < own->commit.parent_count; i++) {
			struct own_commit *parent = work_commit(work, &own->commit.parents[i]);

			if (parent)
				parent->marked = true;
		}
}

static int replay_line(const struct replay *replay, const struct oid *tip, struct oid *ret)
{
	auto_progress struct progress progress = { "Carrying commits", HASH_COUNT(replay->work->commits) };
	int r = 0;

	mark_ancestors(replay->work, tip);
	for (struct own_commit *own = replay->work->commits; r == 0 && own; own = own->hh.next) {
		if (own->marked && !own->carried && !own->published)
			r = replay_commit(replay, own);
		progress_advance(&progress, 1);
	}
	*ret = carried_name(replay->work, tip);
	return r;
}

/* The session took a branch from @base to @now while the host took it to @host. Returns 1 with where it goes,
 * 0 if the two cannot be joined, or -errno. */
static int join(struct work *work, const struct replay_options *options, const struct oid *base,
		const struct oid *now, const struct oid *host, struct oid *ret)
{
	struct replay replay = { work, options, *base, *host };
	struct repo *repo = work->repo;
	int r = commit_descends(repo, now, base);

	*ret = *host;
	if (r <= 0)
		return r < 0 ? r : oid_equal(now, host);
	if (oid_equal(now, base) || (r = commit_descends(repo, host, now)) != 0)
		return r;
	if (!oid_is_set(host) && oid_is_set(base))
		return 0;

	r = commit_descends(repo, now, host);
	if (r > 0)
		r = commit_descends(repo, host, base);
	if (r > 0)
		replay.anchor = *host;
	if (r >= 0)
		r = replay_line(&replay, now, ret);
	return r < 0 ? r : commit_descends(repo, ret, host);
}

static const char *head_name(const struct head *head)
{
	return head->branch ? ref_short_name(head->branch) : "a detached HEAD";
}

/* A checkout in CI is detached. What was committed there belongs on a branch that holds the commit it began
 * at. Returns 1, 0 or -errno. */
static int joins_hosts_branch(struct work *work)
{
	if (work->base.head.branch || work->now.head.branch || !work->host.head.branch ||
	    !oid_is_set(&work->host.head.id))
		return 0;
	return commit_descends(work->repo, &work->host.head.id, &work->base.head.id);
}

/* Finds the commit that HEAD leads to afterwards. */
static int replay_head(struct work *work, const struct replay_options *options, bool joins_branch,
		       struct oid *ret)
{
	const struct head *base = &work->base.head;
	const struct head *now = &work->now.head;
	const struct head *host = &work->host.head;
	struct oid anchor = base->id;

	if (same_branch(host, base) && oid_equal(&host->id, &base->id))
		return replay_line(&(struct replay){ work, options }, &now->id, ret);
	if (!same_branch(host, base) && !same_branch(host, now) && !joins_branch)
		return fail(-EDECISION,
			    "the session's commits began on %s, and you have switched to %s since",
			    head_name(base), head_name(host));
	if (now->branch && same_branch(host, now) && oid_is_set(&refs_find(&work->base, now->branch)->id))
		anchor = refs_find(&work->base, now->branch)->id;

	int r = join(work, options, &anchor, &now->id, &host->id, ret);
	if (r == 0)
		return fail(-EDECISION,
			    "the session's history on %s does not go on from yours on %s, which has moved",
			    head_name(now), head_name(host));
	return r < 0 ? r : 0;
}

/* A signature would no longer hold. */
static int retarget_tag(struct work *work, const struct buf *text, const struct oid *target, struct oid *ret)
{
	auto_buf struct buf new = { 0 };
	const char *rest = strchrnul(text->data, '\n');
	const char *signature = strstr(rest, "\n-----BEGIN ");

	buf_printf(&new, "object %s", target->hex);
	buf_add(&new, rest, signature ? (size_t)(signature + 1 - rest) : strlen(rest));
	return object_write(work->repo, OBJECT_TAG, &new, ret);
}

static int replay_tag(struct work *work, const struct replay_options *options, const struct oid *id,
		      struct oid *ret)
{
	auto_buf struct buf text = { 0 };
	struct oid target = *id;
	struct oid carried;
	int type = object_read(work->repo, id, &text);

	if (type == OBJECT_TAG)
		oid_parse(after_prefix(buf_text(&text), "object ") ?: "", &target);
	int r = type < 0 ? type : replay_line(&(struct replay){ work, options }, &target, &carried);
	if (r < 0)
		return r;
	if (type == OBJECT_TAG && !oid_equal(&target, &carried))
		return retarget_tag(work, &text, &carried, ret);
	*ret = type == OBJECT_TAG ? *id : carried;
	return 0;
}

static int refuse(const char *deed, const char *name)
{
	return fail(-EDECISION, "the session %s the %s '%s', and cowl never changes your history", deed,
		    after_prefix(name, TAGS) ? "tag" : "branch", ref_short_name(name));
}

/* Finds where a branch or tag goes that the session changed. */
static int replay_ref(struct work *work, const struct replay_options *options, const char *name,
		      struct oid *ret)
{
	const struct oid *base = &refs_find(&work->base, name)->id;
	const struct oid *now = &refs_find(&work->now, name)->id;
	const struct oid *host = &refs_find(&work->host, name)->id;
	bool is_free = oid_equal(host, base) && (options->for_session || !oid_is_set(host));

	*ret = *now;
	if (oid_equal(now, host) || (!oid_is_set(now) && options->for_session))
		return 0;
	if (!oid_is_set(now))
		return refuse("deleted", name);
	if (after_prefix(name, TAGS))
		return is_free || options->for_session ? replay_tag(work, options, now, ret)
						       : refuse("moved", name);
	if (is_free)
		return replay_line(&(struct replay){ work, options }, now, ret);

	int r = commit_descends(work->repo, now, base);
	if (r == 0)
		return refuse("rewrote", name);
	if (r > 0)
		r = join(work, options, oid_is_set(base) ? base : &work->base.head.id, now, host, ret);
	if (r == 0)
		return fail(-EDECISION, "you and the session have taken the branch '%s' different ways",
			    ref_short_name(name));
	return r < 0 ? r : 0;
}

static int add_move(const struct work *work, const struct replay_options *options, const char *name,
		    const struct oid *to, struct ref_moves *moves)
{
	const struct ref *host = refs_find(&work->host, name);

	if (host->in_use && !options->for_session && !oid_equal(&host->id, to))
		return fail(-EDECISION,
			    "the session moved the branch '%s', which is checked out in another worktree",
			    ref_short_name(name));
	ref_moves_set(moves, name, &host->id, to);
	return 0;
}

/* The files will be those of the new HEAD, so the branch that HEAD ends on must go there and lose nothing by
 * it. */
static int settle_branch(struct work *work, const struct replay_options *options, struct ref_moves *moves)
{
	const struct oid *tip = &moves->head_to.id;
	const char *name = moves->head_to.branch;
	const struct ref *host = refs_find(&work->host, name);

	if (!options->for_session && host->in_use && !same_branch(&moves->head_to, &work->host.head))
		return fail(-EDECISION, "the session ended on '%s', which is checked out in another worktree",
			    ref_short_name(name));
	if (!options->for_session || !oid_equal(&host->id, &refs_find(&work->base, name)->id)) {
		int r = commit_descends(work->repo, tip, &host->id);

		if (r == 0)
			return fail(-EDECISION,
				    "the session ended on the branch '%s', which you have moved since",
				    ref_short_name(name));
		if (r < 0)
			return r;
	}
	return add_move(work, options, name, tip, moves);
}

int replay_all(struct work *work, const struct replay_options *options, struct ref_moves *moves)
{
	bool moved_head = work_moved_head(work);
	const int joins_branch = moved_head ? joins_hosts_branch(work) : 0;
	const struct head *end = moved_head && !joins_branch ? &work->now.head : &work->host.head;
	struct replay_options on_head = *options;
	auto_strings struct strings names = { 0 };

	if (joins_branch < 0)
		return joins_branch;
	moves->head_from = (struct head){ xstrdup_or_null(work->host.head.branch), work->host.head.id };
	moves->head_to = (struct head){ xstrdup_or_null(end->branch), end->id };
	on_head.on_head = true;
	int r = moved_head ? replay_head(work, &on_head, joins_branch, &moves->head_to.id) : 0;

	work_changed_refs(work, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		const char *name = names.items[i];
		struct oid to;

		if (!ref_is_carried(name))
			continue;
		r = replay_ref(work, options, name, &to);
		if (r == 0 && !moved_head && streq(name, end->branch ?: "") && !oid_equal(&to, &end->id))
			return fail(-EDECISION,
				    "the session moved the branch '%s', which you have switched to since",
				    ref_short_name(name));
		if (r == 0)
			r = add_move(work, options, name, &to, moves);
	}
	return r == 0 && moved_head && end->branch ? settle_branch(work, options, moves) : r;
}

int replay_head_in_place(struct work *work, const struct replay_options *options, struct oid *ret)
{
	return replay_line(&(struct replay){ work, options }, &work->now.head.id, ret);
}
