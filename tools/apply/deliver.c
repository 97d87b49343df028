#include "tools/apply/deliver.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/branch.h"
#include "tools/apply/turn_commits.h"
#include "tools/apply/uncommitted.h"
#include "tools/git/blobs.h"
#include "tools/git/delivered.h"
#include "tools/git/process.h"
#include "tools/git/renames.h"

struct delivery {
	struct plan *plan;
	struct commit_plan *commit_plan;
	struct repo *repo;
	struct blobs *blobs;
	char *branch;
	/* The commit on which the session stands. */
	const struct oid *base;
	struct delivered record;
	/* The labels of earlier rounds that no commit has been matched with yet. */
	struct strings unmatched;
	/* The branch so far, and its tree. */
	struct oid tip;
	struct oid tip_tree;
	/* The session's files as far as they are on the branch. It differs from the tip by the user's
	 * commits. */
	struct oid given;
};

static void delivery_free(struct delivery *delivery)
{
	blobs_close(&delivery->blobs);
	free(delivery->branch);
	delivered_free(&delivery->record);
	strings_free(&delivery->unmatched);
}

int deliver_check(const struct plan *plan, const struct session_repo *work)
{
	const char *name = plan->request->branch;
	auto_free char *branch = xformat(BRANCHES "%s", name);
	auto_delivered struct delivered earlier = { 0 };
	const struct head *checkout = work->tie.branch ? &work->checkout : &work->host.head;
	const struct ref *ref = refs_find(&work->host, branch);
	const bool is_checked_out = ref->in_use || streq(branch, checkout->branch ?: "");
	int r = 0;

	if (!oid_is_set(&ref->id) && !is_checked_out)
		return branch_check_name_is_free(&work->host, branch);
	if (!delivered_read(work, branch, &earlier)) {
		r = fail(-EEXIST, "the branch '%s' exists already, and holds nothing of this session's",
			 name);
		hint("choose another name; 'cowl run --branch %s' starts a session on that branch", name);
	} else if (is_checked_out) {
		r = fail(-EDECISION, "cannot add to the branch '%s' while you have it checked out", name);
		hint("nothing was changed; switch to another branch first");
	}
	return r;
}

/* The line of first parents that leads to @tip from where the session began, oldest first. */
static int list_commits(const struct delivery *delivery, const struct oid *tip, struct strings *out)
{
	auto_free char *start = oid_is_set(delivery->base) ? xformat("^%s", delivery->base->hex) : NULL;
	const struct git_call call = { WORDS("rev-list", "--first-parent", "--reverse", tip->hex, start) };

	return oid_is_set(tip) ? git_run_lines(delivery->repo, call, out) : 0;
}

/* Whether an earlier round has delivered @commit. If not, and with @remember, this one counts as having. */
static bool was_delivered(struct delivery *delivery, const struct commit *commit, bool remember)
{
	auto_free char *label = delivered_label(commit);

	strings_foreach(earlier, &delivery->unmatched)
		if (streq(*earlier, label)) {
			**earlier = '\0';
			return true;
		}
	if (remember)
		strings_push(&delivery->record.commits, take(label));
	return false;
}

static int refuse_conflict(const struct delivery *delivery, const char *name)
{
	const char *branch = delivery->plan->request->branch;
	int r = fail(-EDECISION,
		     "cannot add to the branch '%s': the session's '%s' conflicts with the one there", branch,
		     name);

	hint("nothing was changed; --keep-mine or --take-session settles a conflict");
	hint("if the session has built on commits that '%s' lacks, rebase that branch on them first", branch);
	return r;
}

/* @renames leads from what was given to the tip, so an edit follows a file that the user has renamed there.
 */
static int give_file(const struct delivery *delivery, struct renames *renames, const struct entry_edit *edit,
		     struct entry_edits *changed)
{
	struct repo *repo = delivery->repo;
	auto_free char *path = path_join(repo->root, edit->path);
	struct git_entry given = { 0 };
	struct git_entry there = { 0 };
	struct git_entry merged = { 0 };
	const char *moved = NULL;
	int r = tree_lookup(repo, &renames->before, edit->path, &given)
			?: tree_lookup(repo, &renames->after, edit->path, &there);

	if (r == 0 && given.mode && !there.mode && edit->after.mode)
		r = renames_follow(renames, edit->path, &moved);
	if (r == 0 && moved)
		r = tree_lookup(repo, &renames->after, moved, &there);
	if (r == 0)
		r = entry_merge_at(repo, edit->path, &given, &there, &edit->after,
				   plan_commit_favor(delivery->plan, path), &merged);
	if (r == 0 && !entry_equal(&merged, &there))
		entry_edits_add(changed, moved ?: edit->path, &there, &merged);
	return r > 0 ? refuse_conflict(delivery, edit->path) : r;
}

/* Merges into the tip's tree the step from what was given to each edit's @after. Adds what that changes. */
static int give(struct delivery *delivery, const struct entry_edits *edits, struct entry_edits *changed)
{
	struct repo *repo = delivery->repo;
	auto_renames struct renames renames = { repo, delivery->given, delivery->tip_tree };
	int r = 0;

	for (size_t i = 0; r == 0 && i < edits->count; i++)
		r = give_file(delivery, &renames, &edits->items[i], changed);
	entry_edits_sort(changed);
	for (size_t i = 1; r == 0 && i < changed->count; i++)
		if (streq(changed->items[i - 1].path, changed->items[i].path))
			r = refuse_conflict(delivery, changed->items[i].path);
	return r ?: tree_edit(repo, &delivery->given, edits, &delivery->given)
		    ?: tree_edit(repo, &delivery->tip_tree, changed, &delivery->tip_tree);
}

/* Makes @like again with the tip's tree, and with the tip as its first parent. */
static int add_commit(struct delivery *delivery, const struct commit *like)
{
	auto_free struct oid *parents = xresize(NULL, like->parent_count + 1, sizeof(*parents));
	struct commit commit = *like;

	commit.tree = delivery->tip_tree;
	commit.parents = parents;
	commit.parent_count = 0;
	if (oid_is_set(&delivery->tip))
		parents[commit.parent_count++] = delivery->tip;
	for (size_t i = 1; i < like->parent_count; i++)
		if (!oid_equal(&like->parents[i], &delivery->tip))
			parents[commit.parent_count++] = like->parents[i];

	int r = commit_write(delivery->repo, &commit, plan_signs(delivery->plan, delivery->repo),
			     &delivery->tip);
	if (r == 0)
		commit_plan_add_commit(delivery->commit_plan, &delivery->tip, commit.message);
	return r;
}

static int add_own_commit(struct delivery *delivery, const struct oid *id, const struct commit *commit)
{
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_entry_edits struct entry_edits changed = { 0 };
	int r = commit_edits(delivery->repo, commit, &edits) ?: give(delivery, &edits, &changed);

	if (r < 0 || (edits.count && !changed.count))
		return r;
	if (plan_signs(delivery->plan, delivery->repo) || !commit->parent_count ||
	    !oid_equal(commit->parents, &delivery->tip) || !oid_equal(&commit->tree, &delivery->tip_tree))
		return add_commit(delivery, commit);
	delivery->tip = *id;
	commit_plan_add_commit(delivery->commit_plan, id, commit->message);
	return 0;
}

/* Goes through the commits up to @tip that are new. With @adds it puts them on the branch. */
static int visit_commits(struct delivery *delivery, const struct oid *tip, bool adds, bool remember)
{
	auto_strings struct strings ids = { 0 };
	int r = list_commits(delivery, tip, &ids);

	strings_free(&delivery->unmatched);
	strings_foreach(label, &delivery->record.commits)
		strings_add(&delivery->unmatched, *label);
	for (size_t i = 0; r == 0 && i < ids.count; i++) {
		auto_commit struct commit commit = { 0 };
		const struct oid id = oid_of(ids.items[i]);

		r = commit_read(delivery->repo, &id, &commit);
		if (r == 0 && !was_delivered(delivery, &commit, remember) && adds)
			r = add_own_commit(delivery, &id, &commit);
	}
	return r;
}

/* A file that is no change any more is taken back if the session shows what @edit leads to. It does not if
 * the change has gone to the user's disk instead. Returns 1, 0 or -errno. */
static int was_taken_back(const struct delivery *delivery, const char *path, const struct entry_edit *edit)
{
	const struct workspace *workspace = delivery->plan->workspace;
	const struct record *seen = NULL;
	struct git_entry entry = { 0 };

	if (!delivery->plan->request->whole_project || edit->after.mode == MODE_SUBMODULE)
		return delivery->plan->request->whole_project;

	int r = view_stat(workspace->view, path, &seen);
	if (r != 0)
		return r;

	return blobs_store_record(delivery->blobs, edit->path, workspace->store, seen, &edit->after, &entry)
		       ?: entry_equal(&entry, &edit->after);
}

/* Adds @edit, which leads from what was given to the session's file, as far as it was chosen. */
static int add_if_chosen(const struct delivery *delivery, struct entry_edit edit, struct entry_edits *out)
{
	auto_free char *path = path_join(delivery->repo->root, edit.path);
	const struct outcome *outcome = plan_find(delivery->plan, path);
	struct git_entry base = { 0 };
	int r = outcome ? outcome->chosen && outcome->fate == FATE_BRANCH
			: was_taken_back(delivery, path, &edit);

	/* The hunks that an earlier round has delivered stay, whether or not they are chosen again. */
	if (r > 0 && outcome && outcome->wanted.bytes)
		r = tree_lookup(delivery->repo, delivery->base, edit.path, &base)
			    ?: entry_merge(delivery->repo, &base, &edit.before, &edit.after, MERGE_SESSION, &edit.after) ?: 1;
	if (r > 0)
		entry_edits_add(out, edit.path, &edit.before, &edit.after);
	return r < 0 ? r : 0;
}

static int add_turn(void *delivery, const struct entry_edits *edits, const char *message)
{
	auto_entry_edits struct entry_edits changed = { 0 };
	int r = give(delivery, edits, &changed);

	return r < 0 || !changed.count ? r
				       : add_commit(delivery, &(struct commit){ .message = (char *)message });
}

static int add_turns(struct delivery *delivery, struct entry_edits *chosen)
{
	struct turn_split split = { delivery->plan, delivery->commit_plan, delivery->given,
				    .commit = add_turn, delivery };

	return tree_edit(delivery->repo, &split.start, chosen, &split.end) ?: commit_turns(&split, chosen);
}

/* One more commit makes up all that the branch still lacks of @tree, so an amended commit is covered too. */
static int add_rest(struct delivery *delivery, const struct oid *tree)
{
	auto_entry_edits struct entry_edits all = { 0 };
	auto_entry_edits struct entry_edits chosen = { 0 };
	auto_entry_edits struct entry_edits changed = { 0 };
	struct plan *plan = delivery->plan;
	int r = tree_compare(delivery->repo, &delivery->given, tree, &all);

	for (size_t i = 0; r == 0 && i < all.count; i++)
		r = add_if_chosen(delivery, all.items[i], &chosen);
	if (r == 0 && plan->request->per_turn)
		r = add_turns(delivery, &chosen);
	if (r == 0)
		r = give(delivery, &chosen, &changed);
	if (r < 0 || !changed.count)
		return r;
	return plan_message(plan, delivery->commit_plan, &changed)
		       ?: add_commit(delivery, &(struct commit){ .message = plan->message });
}

/* The report names only the files that this round changes on the branch, which was at @from. */
static int mark_unchanged(const struct delivery *delivery, const struct oid *from)
{
	auto_entry_edits struct entry_edits changed = { 0 };
	int r = tree_compare(delivery->repo, from, &delivery->tip_tree, &changed);

	outcomes_foreach(outcome, delivery->plan)
		if (outcome->fate == FATE_BRANCH && outcome->commit_plan == delivery->commit_plan)
			outcome->is_there =
				!entry_edits_find(&changed, path_below(outcome->path, delivery->repo->root));
	return r;
}

static int record_round(struct delivery *delivery, const struct oid *from)
{
	struct commit_plan *commit_plan = delivery->commit_plan;
	struct entry_edits *files = &delivery->record.files;

	entry_edits_free(files);
	int r = tree_compare(delivery->repo, delivery->base, &delivery->given, files);
	/* The next round merges against these, and the branch may hold them only mixed with the user's lines.
	 */
	for (size_t i = 0; i < files->count; i++)
		if (S_ISREG(files->items[i].after.mode))
			buf_printf(&commit_plan->kept_objects, "%s\n", files->items[i].after.id.hex);
	delivered_encode(&delivery->record, &commit_plan->delivered);
	commit_plan->tip = delivery->tip;
	commit_plan->takes_commits = commit_plan->takes_commits && !oid_equal(from, &delivery->tip);
	if (commit_plan->commit_count || commit_plan->takes_commits)
		ref_moves_set(&commit_plan->step.moves, delivery->branch, from, &delivery->tip);
	return r;
}

static int start_later_round(struct delivery *delivery, bool all_commits)
{
	struct commit_plan *commit_plan = delivery->commit_plan;

	while (commit_plan->commit_count)
		free(commit_plan->commits[--commit_plan->commit_count].subject);
	delivered_read(commit_plan->work, delivery->branch, &delivery->record);
	return commit_tree(delivery->repo, &delivery->tip, &delivery->tip_tree)
		       ?: delivered_tree(delivery->repo, &delivery->record, delivery->base, &delivery->given)
			  ?: visit_commits(delivery, &commit_plan->tip, true, all_commits);
}

/* A new branch takes the commits as they are. */
static int start_first_round(struct delivery *delivery)
{
	delivery->tip = delivery->commit_plan->tip;

	int r = commit_tree(delivery->repo, &delivery->tip, &delivery->tip_tree);
	delivery->given = delivery->tip_tree;
	return r;
}

int deliver(struct plan *plan, struct commit_plan *commit_plan, bool all_commits)
{
	const struct session_repo *work = commit_plan->work;
	auto_with(delivery_free) struct delivery delivery = { plan,
							      commit_plan,
							      work->repo,
							      blobs_open(work->repo),
							      xformat(BRANCHES "%s", plan->request->branch),
							      &work->base.head.id };
	const struct oid from = refs_find(&work->host, delivery.branch)->id;
	struct oid tree = { 0 };
	int r = uncommitted_tree(plan, commit_plan, &tree);

	delivery.tip = from;
	if (r == 0)
		r = oid_is_set(&from) ? start_later_round(&delivery, all_commits)
				      : start_first_round(&delivery);
	if (r == 0 && all_commits)
		r = visit_commits(&delivery, &work->now.head.id, false, true);
	if (r == 0)
		r = add_rest(&delivery, &tree) ?: record_round(&delivery, &from);
	return r < 0 || !oid_is_set(&from) ? r : mark_unchanged(&delivery, &from);
}

int deliver_settle(struct edit *edit, const struct plan *plan, const struct commit_plan *commit_plan)
{
	auto_free char *branch = xformat(BRANCHES "%s", plan->request->branch);
	auto_free char *path = delivered_path(commit_plan->work, branch);
	const struct buf *text = &commit_plan->delivered;
	struct record record;

	return edit_store_bytes(edit, buf_text(text), text->length, 0644, &record)
		       ?: edit_set_base(edit, path, &record);
}
