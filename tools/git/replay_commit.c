#include "tools/git/replay_commit.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/git/blobs.h"
#include "tools/git/renames.h"
#include "tools/git/take_lines.h"

struct oid replayed_id(const struct session_repo *work, const struct oid *id)
{
	const struct own_commit *own = session_repo_commit(work, id);

	return own && own->replayed ? own->becomes : *id;
}

static int new_parent(const struct replay *replay, const struct oid *parent, struct oid *ret)
{
	struct repo *repo = replay->work->repo;

	*ret = replayed_id(replay->work, parent);
	if (session_repo_commit(replay->work, parent) || oid_equal(&replay->anchor, &replay->onto))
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
		entry->id = replayed_id(options->inner[i], &entry->id);
}

static int conflict(const struct own_commit *own, const char *path)
{
	auto_free char *subject = commit_subject(own->commit.message);

	return fail(-EBADE, "the session's commit %.12s (%s) conflicts with your commits in '%s'",
		    own->id.hex, subject, path);
}

static enum merge_favor favor_for(const struct replay *replay, const char *name)
{
	const struct replay_options *options = replay->options;
	auto_free char *path = path_join(replay->work->root, name);

	return options->favor_at ? options->favor_at(options->context, path) : options->favor;
}

enum host_file {
	HOST_FILE_OTHER,
	/* The session has changed the host's present file further. */
	HOST_FILE_BUILT_ON,
	/* The host's file is the one that the session ends with. */
	HOST_FILE_SAME,
};

static enum host_file judge_host_file(const struct replay *replay, const char *name)
{
	struct view *view = replay->work->files->view;
	auto_free char *path = path_join(replay->work->root, name);
	const struct replay_options *options = replay->options;
	const struct record *seen =
		options->base_at ? options->base_at(options->context, path) : view_base(view, path);

	if (replay->work->tie.branch)
		return HOST_FILE_OTHER;
	if (seen)
		return options->after_apply && view_host_moved(view, path, seen) == 0 ? HOST_FILE_BUILT_ON
										      : HOST_FILE_OTHER;
	if (view_stat(view, path, &seen) < 0 || S_ISDIR(seen->mode) ||
	    (!seen->mode && repo_flag(replay->work->repo, "core.sparsecheckout", false)))
		return HOST_FILE_OTHER;
	return view_host_moved(view, path, seen) == 0 ? HOST_FILE_SAME : HOST_FILE_OTHER;
}

/* The host has from an earlier apply an older version of the file, or some of its lines. Where those clash
 * with @edit, that wins, but for the lines which the session's file still has. */
static int supersede(const struct replay *replay, const struct git_entry *mine, struct entry_edit *edit)
{
	const struct session_repo *work = replay->work;
	auto_free char *path = path_join(work->root, edit->path);
	auto_blobs struct blobs *blobs = blobs_open(work->repo);
	const struct record *file = NULL;
	struct git_entry goal = { 0 };
	struct git_entry merged = { 0 };
	int r = view_stat(work->files->view, path, &file);

	if (r < 0)
		return r;

	r = blobs_store_record(blobs, edit->path, work->files->store, file, mine, &goal)
		    ?: entry_merge(work->repo, &edit->before, mine, &edit->after, MERGE_SESSION, &merged);
	edit->after = *mine;
	if (r < 0 || entry_equal(&goal, mine))
		return r;
	r = entry_take_lines(work->repo, &merged, &goal, &no_entry, mine, &edit->after);
	edit->after.mode = merged.mode ?: edit->after.mode;
	return r;
}

/* Turns @edit into what it does to @mine. Steps towards a file that the host has committed already are
 * needless. Returns 0, 1 for a conflict, or -errno. */
static int move_edit(const struct replay *replay, const struct git_entry *mine, struct entry_edit *edit)
{
	bool may_be_needless = replay->options->on_head && !entry_equal(mine, &edit->before);
	enum host_file host_file = may_be_needless ? judge_host_file(replay, edit->path) : HOST_FILE_OTHER;
	int r = host_file == HOST_FILE_SAME
			? 1
			: entry_merge_at(replay->work->repo, edit->path, &edit->before, mine, &edit->after,
					 favor_for(replay, edit->path), &edit->after);

	if (r <= 0 || host_file == HOST_FILE_OTHER)
		return r;
	if (host_file == HOST_FILE_BUILT_ON)
		return supersede(replay, mine, edit);
	edit->after = *mine;
	return 0;
}

bool replay_withholds(const struct session_repo *work, const struct replay_options *options, const char *name)
{
	auto_free char *path = options->rules ? path_join(work->root, name) : NULL;

	return path && paths_decide(options->rules, path, S_IFREG).substitute;
}

bool replay_trim(const struct replay *replay, const struct own_commit *own, struct entry_edits *edits)
{
	bool changed = false;

	for (size_t i = 0; i < edits->count; i++) {
		struct entry_edit *edit = &edits->items[i];
		const struct entry_edit *shared = entry_edits_find(&own->shared, edit->path);
		const struct git_entry before = edit->before;

		if (shared)
			edit->before = shared->after;
		if (replay_withholds(replay->work, replay->options, edit->path))
			edit->before = edit->after;
		changed |= !entry_equal(&before, &edit->before);
	}
	entry_edits_drop_idle(edits);
	return changed;
}

/* Both sides have removed the file of @old. As in git, that is a conflict if either has renamed it, and the
 * other has not done the same. Returns 1 for one that the options leave open, 0 or -errno. */
static int compare_removals(const struct replay *replay, struct renames *sessions, struct renames *hosts,
			    struct entry_edits *edits, const struct entry_edit *old)
{
	auto_free char *path = path_join(replay->work->root, old->path);
	const char *ours = NULL;
	const char *theirs = NULL;
	struct git_entry there = { 0 };
	int r = renames_follow(sessions, old->path, &ours);

	if (r == 0 && ours)
		r = tree_lookup(hosts->repo, &hosts->after, ours, &there);
	/* Without a base, the session has only committed that the user's removal showed through. */
	else if (r == 0 && view_base(replay->work->files->view, path))
		r = renames_follow(hosts, old->path, &theirs);
	if (r == 0 && theirs)
		r = tree_lookup(sessions->repo, &sessions->after, theirs, &there);

	const struct entry_edit *new = ours ? entry_edits_find(edits, ours) : NULL;
	if (r < 0 || there.mode || (!new && !theirs))
		return r;
	if (new != NULL && favor_for(replay, old->path) == MERGE_MINE)
		edits->items[new - edits->items].after = new->before;
	return favor_for(replay, old->path) == MERGE_MARKERS;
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
			   favor_for(replay, old->path), &merged);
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
			  const struct oid *to, bool skips_conflicts, struct entry_edits *edits)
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
		else if (!mine.mode && !edit->after.mode && !skips_conflicts)
			r = compare_removals(replay, &sessions, &hosts, edits, edit);
		if (r > 0)
			r = conflict(own, edit->path);
	}
	for (size_t i = 0; i < edits->count; i++)
		if (names[i]) {
			free(edits->items[i].path);
			edits->items[i].path = xstrdup(names[i]);
		}
	entry_edits_sort(edits);
	return r;
}

int replay_edits(const struct replay *replay, const struct own_commit *own, const struct oid *from,
		 const struct oid *to, bool skips_conflicts, struct entry_edits *edits)
{
	int r = follow_renames(replay, own, from, to, skips_conflicts, edits);

	for (size_t i = 0; r == 0 && i < edits->count; i++) {
		struct entry_edit *edit = &edits->items[i];
		struct git_entry mine = { 0 };

		rename_submodule(replay->options, &edit->before);
		rename_submodule(replay->options, &edit->after);
		r = tree_lookup(replay->work->repo, to, edit->path, &mine) ?: move_edit(replay, &mine, edit);
		if (r > 0) {
			edit->after = mine;
			r = skips_conflicts ? 0 : conflict(own, edit->path);
		}
	}
	return r;
}

/* Makes on the commit @to what @own changed against the commit @from. Returns whether that leaves nothing of
 * a commit that did change something, or -errno. */
static int move_changes(const struct replay *replay, const struct own_commit *own, const struct oid *from,
			const struct oid *to, struct oid *ret_tree)
{
	struct repo *repo = replay->work->repo;
	auto_entry_edits struct entry_edits edits = { 0 };
	struct oid to_tree;
	int r = commit_tree(repo, to, &to_tree) ?: tree_compare(repo, from, &own->commit.tree, &edits);

	if (r < 0)
		return r;

	const bool is_droppable = edits.count || own->is_copied;
	/* What the host has of a commit is known only against its first parent. */
	const struct own_commit unshared = { 0 };
	const bool from_first = oid_equal(from, commit_first_parent(&own->commit));
	if (!replay_trim(replay, from_first ? own : &unshared, &edits) && oid_equal(from, to) &&
	    !replay->options->inner_count) {
		*ret_tree = own->commit.tree;
		return 0;
	}
	r = replay_edits(replay, own, from, &to_tree, false, &edits)
		    ?: tree_edit(repo, &to_tree, &edits, ret_tree);
	if (r < 0)
		return r == -EDECISION ? -EBADE : r;
	return is_droppable && oid_equal(ret_tree, &to_tree);
}

/* If the host has all that a merge's second parent brought, there may be nothing left to merge. It then
 * becomes a plain commit, or is dropped too. */
static int simplify_merge(const struct session_repo *work, struct own_commit *own, struct commit *new)
{
	const struct own_commit *side =
		new->parent_count == 2 ? session_repo_commit(work, &own->commit.parents[1]) : NULL;
	struct oid tree = { 0 };
	const bool is_merged =
		side ? side->dropped
		     : new->parent_count == 2 && !oid_equal(&new->parents[1], &own->commit.parents[1]);
	int r = is_merged ? commit_descends(work->repo, &new->parents[0], &new->parents[1]) : 0;

	if (r <= 0)
		return r;
	new->parent_count = 1;
	r = commit_tree(work->repo, new->parents, &tree);
	own->dropped = oid_equal(&tree, &new->tree);
	return r;
}

int replay_commit(const struct replay *replay, struct own_commit *own)
{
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
		parents[0] = oid_is_set(&replay->anchor) ? no_oid : replay->onto;
		moved = oid_is_set(&parents[0]);
		new.parent_count = moved;
	}
	if (r == 0 && (moved || replay->options->inner_count || replay->options->rules))
		r = move_changes(replay, own, old->parent_count ? &old->parents[lead] : &no_oid,
				 &parents[lead], &new.tree);
	if (r < 0)
		return r;
	own->dropped = r > 0 && new.parent_count == 1;
	r = simplify_merge(replay->work, own, &new);
	if (r < 0)
		return r;

	own->replayed = true;
	own->becomes = own->id;
	if (own->dropped)
		own->becomes = parents[0];
	else if (moved || replay->options->sign || !oid_equal(&new.tree, &old->tree))
		return commit_write(replay->work->repo, &new, replay->options->sign, &own->becomes);
	return 0;
}
