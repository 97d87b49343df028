/* Says which part of the session's commits a partial apply takes. tools/git/replay_part.c makes the commits.
 */
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/git/blobs.h"
#include "tools/git/take_lines.h"

struct chosen_part {
	struct plan *plan;
	struct commit_plan *commit_plan;
	struct blobs *blobs;
};

/* Takes out of both versions the hunks that were not chosen, which lead from the wanted text to the file, and
 * makes the rest on @there. Returns 1 if a chosen line is too close to another change for that. */
static int merge_hunks(const struct chosen_part *part, const struct outcome *outcome,
		       const struct entry_edit *edit, const struct git_entry *there, struct git_entry *ret)
{
	struct repo *repo = part->commit_plan->work->repo;
	struct git_entry sides[] = { edit->before, edit->after };
	struct git_entry whole = { 0 };
	struct git_entry wanted = { 0 };
	int r = blobs_store_record(part->blobs, edit->path, part->plan->workspace->store, outcome->after,
				   &edit->after, &whole)
			?: blobs_store(part->blobs, edit->path, &outcome->wanted, &edit->after, &wanted);

	for (size_t i = 0; r == 0 && i < countof(sides); i++)
		if (sides[i].mode || !whole.mode)
			r = entry_merge(repo, &whole, &sides[i], &wanted, MERGE_MARKERS, &sides[i]);
	return r ?: entry_merge_at(repo, edit->path, &sides[0], there, &sides[1], MERGE_MARKERS, ret);
}

static int narrow_to_lines(const struct chosen_part *part, const struct outcome *outcome,
			   const struct oid *tree, struct entry_edit *edit)
{
	struct repo *repo = part->commit_plan->work->repo;
	const struct version *goal = outcome->fate == FATE_BRANCH ? &outcome->wanted : &outcome->result;
	struct git_entry there = { 0 };
	struct git_entry result = { 0 };
	int r = tree_lookup(repo, tree, edit->path, &there)
			?: merge_hunks(part, outcome, edit, &there, &result);

	if (r > 0)
		r = blobs_store(part->blobs, edit->path, goal, &edit->after, &result)
			    ?: entry_take_lines(repo, &there, &result, &edit->before, &edit->after, &result);
	edit->before = there;
	edit->after = result;
	return r;
}

static int narrow(void *context, const struct oid *tree, struct entry_edit *edit)
{
	const struct chosen_part *part = context;
	auto_free char *path = path_join(part->commit_plan->root, edit->path);
	const struct outcome *outcome = plan_find(part->plan, path);

	if (outcome && outcome->chosen && !outcome->marked)
		return outcome->wanted.bytes ? narrow_to_lines(part, outcome, tree, edit) : 0;
	edit->after = edit->before;
	return 0;
}

int plan_take_part(struct plan *plan, struct commit_plan *commit_plan, const struct replay_options *options)
{
	struct session_repo *work = commit_plan->work;
	auto_blobs struct blobs *blobs = blobs_open(work->repo);
	struct chosen_part part = { plan, commit_plan, blobs };
	const struct oid start = commit_plan->tip;

	if (work->damage)
		return 0;

	int r = replay_part(work, options, &(struct replay_choice){ narrow, &part }, &commit_plan->tip);
	commit_plan->takes_part = !oid_equal(&start, &commit_plan->tip);
	if (r < 0 || !commit_plan->takes_part)
		return r;
	r = tree_compare(work->repo, &work->base.head.id, &work->now.head.id, &commit_plan->touched);
	for (size_t i = 0; r == 0 && i < commit_plan->touched.count; i++)
		r = narrow(&part, &work->base.head.id, &commit_plan->touched.items[i]);
	entry_edits_drop_idle(&commit_plan->touched);
	return r;
}
