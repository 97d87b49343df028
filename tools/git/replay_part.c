/* The commits of a partial apply. Each commit that leads to the session's HEAD is made again with only the
 * chosen changes, in one line, since a merge would claim that all of its other parent had arrived. */
#include "lib/base/error.h"
#include "tools/git/replay_commit.h"
#include "tools/git/shared.h"

/* Returns whether it changed any of @edits, or -errno. */
static int keep_chosen(const struct replay_choice *choice, const struct oid *tree, struct entry_edits *edits)
{
	bool changed = false;
	int r = 0;

	for (size_t i = 0; r == 0 && i < edits->count; i++) {
		const struct entry_edit whole = edits->items[i];

		r = choice->narrow(choice->context, tree, &edits->items[i]);
		changed |= !entry_equal(&whole.before, &edits->items[i].before) ||
			   !entry_equal(&whole.after, &edits->items[i].after);
	}
	entry_edits_drop_idle(edits);
	return r < 0 ? r : changed;
}

/* An edit that does not fit is left out. The file still arrives whole, with the uncommitted changes. */
static int take_from(const struct replay *replay, const struct replay_choice *choice, struct own_commit *own,
		     struct oid *tip)
{
	struct repo *repo = replay->work->repo;
	auto_entry_edits struct entry_edits edits = { 0 };
	struct commit new = own->commit;
	struct oid parent = *tip;
	struct oid to = { 0 };
	int r = commit_edits(repo, &own->commit, &edits);

	replay_trim(replay, own, &edits);
	if (r == 0)
		r = commit_tree(repo, tip, &to) ?: keep_chosen(choice, &to, &edits);
	if (r < 0 || !edits.count)
		return r < 0 ? r : 0;
	r = replay_edits(replay, own, commit_first_parent(&own->commit), &to, true, &edits)
		    ?: tree_edit(repo, &to, &edits, &new.tree);
	if (r == -EDECISION)
		error_clear();
	if (r < 0 || oid_equal(&new.tree, &to))
		return r == -EDECISION ? 0 : r;

	new.parents = &parent;
	new.parent_count = oid_is_set(&parent);
	if (replay->options->sign || !oid_equal(&new.tree, &own->commit.tree) ||
	    new.parent_count != own->commit.parent_count ||
	    (new.parent_count && !oid_equal(&parent, own->commit.parents)))
		r = commit_write(repo, &new, replay->options->sign, tip);
	else
		*tip = own->id;
	own->replayed = true;
	own->becomes = *tip;
	return r;
}

int replay_part(struct session_repo *work, const struct replay_options *options,
		const struct replay_choice *choice, struct oid *tip)
{
	const struct oid *head = &work->now.head.id;
	const struct replay replay = { work, options, work->base.head.id, *tip };
	auto_strings struct strings ids = { 0 };
	int r = commit_descends(work->repo, head, &replay.anchor);

	if (r <= 0 || !oid_is_set(head))
		return r < 0 ? r : 0;
	r = session_repo_list_between(work, head, &replay.anchor, tip, &ids);
	if (r == 0)
		r = session_repo_borrow(work, &ids) ?: shared_find(work, head, tip);
	for (size_t i = 0; r == 0 && i < ids.count; i++) {
		const struct oid id = oid_of(ids.items[i]);

		r = take_from(&replay, choice, session_repo_commit(work, &id), tip);
	}
	return r;
}
