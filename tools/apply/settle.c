/* The steps of an apply that change the session. Once the host has a change, the session drops its own copy
 * and follows the host there again. The transaction calls them while it holds a running jail still. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/branch.h"
#include "tools/apply/deliver.h"
#include "tools/apply/follow_host.h"
#include "tools/apply/plan.h"
#include "tools/apply/put_git.h"
#include "tools/changes/corrected.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/past.h"
#include "tools/git/reftables.h"
#include "tools/text/hunks.h"

int check_view_is_current(const struct workspace *workspace, int64_t until)
{
	const struct journal_query query = {
		workspace_present(workspace),
		until,
		.ops = OP_BIT(OP_APPLY) | OP_BIT(OP_DISCARD) | OP_BIT(OP_UNDO) | OP_BIT(OP_SYNC) |
		       OP_BIT(OP_ROLLBACK) | OP_BIT(OP_REVERT),
	};
	int r = journal_first(workspace->store, &query, NULL);

	if (r <= 0)
		return r;
	r = fail(-EAGAIN, "another cowl command has changed the session '%s' meanwhile",
		 workspace->session->name);
	hint("nothing was changed; look at it again");
	return r;
}

static int stop_in_project(const struct journal_entry *entry, void *project)
{
	return !entry->path || project_area(project, entry->path) == AREA_PROJECT;
}

int plan_has_later_work(const struct plan *plan)
{
	const struct journal_query later = {
		plan->workspace->point,
		.ops = OPS_THAT_CHANGE_FILES | OP_BIT(OP_ROLLBACK) | OP_BIT(OP_REVERT) | OP_BIT(OP_UNDO),
	};

	return journal_each(plan->workspace->store, &later, stop_in_project, &plan->workspace->project);
}

static bool stays_pending(const struct outcome *outcome)
{
	return !outcome->chosen || outcome->fate == FATE_PENDING || (outcome->pick && outcome->pick->partial);
}

static int find_whether_applied(struct plan *plan)
{
	int r = plan_has_later_work(plan);

	/* A session on a branch is meant to go on. */
	plan->transaction.leaves_applied = r == 0 && !plan->request->branch && !plan->workspace->tie.branch;
	outcomes_foreach(outcome, plan)
		if (change_is_committable(outcome->change) && outcome->change->listed &&
		    stays_pending(outcome))
			plan->transaction.leaves_applied = false;
	return r < 0 ? r : 0;
}

/* Where git has corrected the session's side, the outcome does not tell what the jail saw. */
static bool was_written_since(const struct plan *plan, const struct outcome *outcome,
			      const struct record *now)
{
	const struct record *then = outcome->after;

	if (!record_is_same_version(now, then) && view_stat(plan->workspace->view, outcome->path, &then) < 0)
		return true;
	/* The view of an earlier point lacks the files of a folder whose move has been applied since. */
	return !record_is_same_version(now, then) ||
	       (plan->workspace->past && now->mode != outcome->after->mode);
}

/* A rollback or a revert may have handed the path back to the host, which is about to change. */
static int keep_hosts_version(struct edit *edit, const struct outcome *outcome, const struct record *now)
{
	const bool follows_host =
		record_has_bytes(now) && !now->id && streq(now->origin ?: "", outcome->path);

	return follows_host && outcome->written_since && outcome->fate == FATE_HOST
		       ? edit_put(edit, outcome->path, now)
		       : 0;
}

int plan_note_later_writes(struct edit *edit, void *context)
{
	struct plan *plan = context;
	int r = 0;

	outcomes_foreach(outcome, plan) {
		const struct record *now;

		if (r == 0 && outcome->chosen && (r = edit_stat(edit, outcome->path, &now)) == 0) {
			outcome->written_since = was_written_since(plan, outcome, now);
			r = keep_hosts_version(edit, outcome, now);
		}
	}
	for (size_t i = 0; r >= 0 && i < plan->commit_plan_count; i++) {
		struct commit_plan *commit_plan = &plan->commit_plans[i];

		r = commit_plan->follows_host ? git_used_since(edit, plan->workspace, commit_plan->work) : 0;
		commit_plan->written_since = r > 0;
	}
	return r < 0 ? r : find_whether_applied(plan);
}

/* A link to a host file made the file's first name the session's as well, though that is no change. Both
 * names must follow the host together, or they would be two files in the jail. */
static int release_first_name(struct edit *edit, const struct outcome *outcome)
{
	const struct record *after = outcome->after;
	const struct record *first = NULL;
	struct view *view = NULL;

	if (after->nlink < 2 || S_ISDIR(after->mode) || !after->origin || outcome->fate != FATE_HOST)
		return 0;

	int r = edit_view(edit, &view) ?: view_stat(view, after->origin, &first);
	if (r != 0 || !first->id || first->id != after->id || !record_is_same_version(first, after) ||
	    view_host_moved(view, after->origin, first) != 0)
		return r;
	return edit_follow_host(edit, after->origin);
}

/* The session's file has taken in the user's edits since the point, so its next base needs them too. Returns
 * whether there is such a text. */
static bool merge_moved_base(struct edit *edit, const struct outcome *outcome, struct buf *out)
{
	struct store *store = outcome->wanted.store;
	auto_buf struct buf then = { 0 };
	auto_buf struct buf now = { 0 };
	auto_buf struct buf wanted = { 0 };
	struct view *view = NULL;
	const struct record *base = edit_view(edit, &view) == 0 ? view_base(view, outcome->path) : NULL;
	const bool merges = base && S_ISREG(base->mode) && S_ISREG(outcome->before->mode) &&
			    S_ISREG(outcome->wanted.mode) &&
			    record_read(store, outcome->before, TEXT_LIMIT, &then) == 0 &&
			    record_read(store, base, TEXT_LIMIT, &now) == 0 &&
			    version_read(&outcome->wanted, TEXT_LIMIT, &wanted) == 0 &&
			    merge_texts(&then, &now, &wanted, MERGE_MINE, out) == MERGE_CLEAN;

	error_clear();
	return merges;
}

static int settle(struct edit *edit, const struct plan *plan, const struct outcome *outcome)
{
	const struct buf *partial = outcome->wanted.bytes;
	auto_buf struct buf merged = { 0 };
	struct record base = { 0 };

	if (outcome->fate != FATE_HOST)
		return 0;
	if (outcome->written_since && past_base_has_moved(plan->workspace, outcome->path) &&
	    merge_moved_base(edit, outcome, &merged))
		partial = &merged;
	if (partial) {
		int r = edit_store_bytes(edit, partial->data, partial->length, outcome->wanted.mode, &base);

		base.flags |= outcome->before->flags & RECORD_SCRUB_FLAGS;
		return r < 0 ? r : edit_set_base(edit, outcome->path, &base);
	}
	if (outcome->for_branch)
		return branch_settle_file(edit, outcome);
	if (!outcome->written_since)
		return release_first_name(edit, outcome) ?: edit_follow_host(edit, outcome->path);
	/* A moved file's bytes are no longer where its record says, but they are the host's now. */
	if (outcome->after->flags & RECORD_ON_HOST)
		return edit_set_base_to_host(edit, outcome->path);
	return edit_set_base(edit, outcome->path, outcome->after);
}

static int release_git(struct edit *edit, const struct commit_plan *commit_plan)
{
	int r = git_follow_host(edit, commit_plan->work);

	for (size_t i = 0; r == 0 && i < commit_plan->kept_branches.count; i++) {
		const char *name = commit_plan->kept_branches.items[i];
		auto_free char *text = xformat("%s\n", refs_find(&commit_plan->work->now, name)->id.hex);

		r = put_text(edit, commit_plan->work->common_dir, name, text);
	}
	return r;
}

/* Reftables cannot follow the host in some refs and not in others. So the session keeps them all, and those
 * that were applied become its base. The next sync replays the rest. */
static int settle_reftables(struct edit *edit, const struct plan *plan, const struct commit_plan *commit_plan)
{
	const struct session_repo *work = commit_plan->work;
	const struct oid *stash = &refs_find(&work->now, STASH)->id;
	auto_free char *tables = path_join(work->common_dir, "reftable/tables.list");
	auto_ref_moves struct ref_moves pending = { 0 };

	if (commit_plan->written_since && !may_rebase_ref(edit, plan->workspace, tables))
		return 0;
	if (!oid_equal(stash, &refs_find(&work->base, STASH)->id))
		ref_moves_set(&pending, STASH, stash, &no_oid);
	strings_foreach(name, &commit_plan->kept_branches)
		ref_moves_set(&pending, *name, &refs_find(&work->now, *name)->id, &no_oid);
	return pending.count || commit_plan->written_since
		       ? put_base_tables(edit, work, SIDE_SESSION, &pending)
		       : git_follow_host(edit, work);
}

int plan_settle(struct edit *edit, void *context)
{
	struct plan *plan = context;
	int r = plan_settle_submodules(edit, plan);

	for (size_t i = 0; r == 0 && i < plan->commit_plan_count; i++)
		if (plan->commit_plans[i].follows_host)
			r = changes_store_corrections(plan->changes, edit, plan->commit_plans[i].root);
	outcomes_foreach(outcome, plan)
		if (r == 0 && outcome->chosen)
			r = settle(edit, plan, outcome);
	for (size_t i = 0; r == 0 && i < plan->commit_plan_count; i++) {
		const struct commit_plan *commit_plan = &plan->commit_plans[i];

		if (!commit_plan->work)
			continue;
		if (commit_plan->delivered.length)
			r = deliver_settle(edit, plan, commit_plan);
		else if (commit_plan->work->tie.branch)
			r = branch_settle(edit, plan, commit_plan);
		else if (commit_plan->follows_host && !commit_plan->work->is_new &&
			 session_repo_has_reftables(commit_plan->work))
			r = settle_reftables(edit, plan, commit_plan);
		else if (commit_plan->follows_host)
			r = commit_plan->written_since ? rebase_git(edit, plan->workspace, commit_plan->work)
						       : release_git(edit, commit_plan);
	}
	return r;
}
