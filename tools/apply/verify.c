/* The step of an apply that runs the user's check before anything changes. It runs in a throwaway copy of the
 * session, which is first given back to the host, all but its dependency folders, and then gets the plan's
 * results. */
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/plan.h"
#include "tools/apply/put_git.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/trial.h"
#include "tools/git/index.h"

static bool is_in_new_repository(const struct plan *plan, const char *path)
{
	commit_plans_foreach(commit_plan, plan) {
		if (commit_plan->work && commit_plan->work->is_new && commit_plan->follows_host &&
		    path_below(path, commit_plan->work->common_dir))
			return true;
	}
	return false;
}

/* A folder that is only named like a dependency folder may hold sources. */
static bool stays_in_copy(const struct plan *plan, const struct difference *item)
{
	const struct workspace *workspace = plan->workspace;
	const struct outcome *outcome = plan_find(plan, item->path);
	const char *git_dir = workspace->project.git_common_dir;

	if (is_in_new_repository(plan, item->path))
		return true;
	if ((git_dir && path_below(item->path, git_dir)) ||
	    !paths_folded(workspace->paths, item->path, item->after->mode ?: item->before->mode))
		return false;
	if (!outcome)
		return item->unchanged && !workspace->tie.branch;
	if (outcome->chosen)
		return false;
	return !change_is_committable(outcome->change) || !git_dir || outcome->change->folded;
}

/* The session's build folders come along, so a file that is not the one they were built from must be newer.
 */
static int put_as_new(struct edit *edit, const char *path, struct record record)
{
	record.mtime = clock_ns(CLOCK_REALTIME);
	return edit_put(edit, path, &record);
}

static int renew_hosts_file(struct edit *edit, const char *path)
{
	const struct record *host = NULL;
	int r = edit_stat(edit, path, &host);

	if (r == 0 && S_ISREG(host->mode) && !(host->flags & RECORD_UNREADABLE) && access(path, R_OK) == 0)
		r = put_as_new(edit, path, *host);
	return r;
}

static int give_back_to_host(const struct plan *plan, struct edit *edit)
{
	const struct project *project = &plan->workspace->project;
	auto_differences struct differences held = { 0 };
	int r = view_differences(plan->workspace->view, DIFFERENCES_WITH_UNCHANGED, &held);

	if (r == 0 && project->git_dir)
		r = edit_follow_host_below(edit, project->git_common_dir);
	for (size_t i = 0; r == 0 && i < held.count; i++)
		if (!stays_in_copy(plan, &held.items[i]) &&
		    !(project->git_dir && path_below(held.items[i].path, project->git_common_dir)))
			r = edit_follow_host(edit, held.items[i].path);
	/* Names that are only hidden are among no differences. */
	return r ?: edit_unpin(edit, project->root, UNPIN_ALL);
}

/* As on the host, a folder stays while it holds anything else. */
static int remove_result(struct edit *edit, const char *path)
{
	auto_strings struct strings names = { 0 };
	int r = edit_list(edit, path, &names);

	return r < 0 || names.count ? r : edit_remove(edit, path);
}

static int put_result(struct edit *edit, const struct outcome *outcome)
{
	struct version result = outcome->result;
	struct record record;

	if (outcome->has_tokens)
		result.bytes = &outcome->without_tokens;

	int r = edit_store_version(edit, &result, &record);
	if (r < 0 || (result.record == outcome->after && record.id))
		return r ?: edit_put(edit, outcome->path, &record);
	return put_as_new(edit, outcome->path, record);
}

static int put_results(const struct plan *plan, struct edit *edit)
{
	int r = 0;

	for (size_t i = plan->count; r == 0 && i-- > 0;)
		if (outcome_goes_to_disk(&plan->outcomes[i]) && !plan->outcomes[i].result.mode)
			r = remove_result(edit, plan->outcomes[i].path);
	outcomes_foreach(outcome, plan) {
		if (r < 0)
			break;
		if (outcome_goes_to_disk(outcome))
			r = outcome->result.mode ? put_result(edit, outcome) : 0;
		else if (!outcome->for_branch && change_is_committable(outcome->change))
			r = renew_hosts_file(edit, outcome->path);
	}
	return r;
}

/* HEAD stays, and what would be committed is staged, which is how a pre-commit hook expects to find it. */
static int stage_commit(const struct commit_plan *commit_plan, bool is_for_branch, struct edit *edit)
{
	struct repo *repo = commit_plan->work->repo;
	auto_free char *file = path_join(repo->scratch, "index-to-verify");
	auto_entry_edits struct entry_edits to_branch = { 0 };
	auto_index struct git_index index = { 0 };
	auto_buf struct buf revisions = { 0 };
	int r = 0;

	if (is_for_branch)
		r = index_read(repo, NULL, &index)
			    ?: index_compare(repo, &index, &commit_plan->tip, &to_branch);

	const struct entry_edits *edits = is_for_branch ? &to_branch : &commit_plan->step.index;
	if (r < 0 || !edits->count)
		return r;
	for (size_t i = 0; i < edits->count; i++)
		if (edits->items[i].after.mode && edits->items[i].after.mode != MODE_SUBMODULE)
			buf_printf(&revisions, "%s\n", edits->items[i].after.id.hex);
	r = index_write_edited(repo, edits, file) ?: put_file(edit, repo->git_dir, "index", file, 0644);
	return r < 0 || !revisions.length ? r : put_objects(edit, repo, &revisions);
}

static int put_commits(const struct plan *plan, const struct commit_plan *commit_plan, struct trial *trial)
{
	const struct workspace *workspace = plan->workspace;
	const struct workspace copy = { .store = trial->store, .paths = workspace->paths };
	const bool is_for_branch = (plan->request->branch || workspace->tie.branch) &&
				   streq(commit_plan->root, workspace->project.root);

	if (!commit_plan->work || commit_plan->work->is_new || commit_plan->work->is_bare ||
	    !oid_is_set(&commit_plan->tip))
		return 0;

	int r = is_for_branch
			? branch_check_out(trial->edit, &copy, commit_plan->work->repo, &commit_plan->tip)
			: 0;
	return r ?: stage_commit(commit_plan, is_for_branch, trial->edit);
}

static int run_check(const struct plan *plan, const char *command, const char *folder)
{
	auto_trial struct trial trial = { 0 };
	int r = trial_begin(plan->workspace->store, plan->workspace->point, &trial)
			?: give_back_to_host(plan, trial.edit) ?: put_results(plan, trial.edit);

	for (size_t i = 0; r == 0 && i < plan->commit_plan_count; i++)
		r = put_commits(plan, &plan->commit_plans[i], &trial);
	return r
		       ?: trial_run(&trial, (char *const[]){ "/bin/sh", "-c", (char *)command, NULL }, folder,
				    false);
}

static bool changes_project(const struct plan *plan)
{
	outcomes_foreach(outcome, plan)
		if (outcome->chosen && change_is_committable(outcome->change))
			return true;
	for (size_t i = 0; i < plan->commit_plan_count; i++)
		if (plan->commit_plans[i].commit_count &&
		    path_below(plan->commit_plans[i].root, plan->workspace->project.root))
			return true;
	return false;
}

int plan_verify(struct plan *plan)
{
	const struct apply_request *request = plan->request;
	const struct project *project = &plan->workspace->project;
	auto_json json_t *policy = NULL;

	if (!request->verify && (request->skips_verify || !changes_project(plan)))
		return 0;

	int r = request->verify ? 0 : policy_build(project, NULL, &policy);
	if (r < 0) {
		hint("nothing was changed; --no-verify applies without looking there for a check");
		return r;
	}

	const char *command = request->verify ?: policy_text(policy, "verify");
	if (!command)
		return 0;
	notice("verifying with '%s'", command);
	r = run_check(plan, command, request->verify ? NULL : project->root);
	if (r <= 0)
		return r;
	r = fail(-EDECISION, "nothing was applied: '%s' ended with status %d", command, r);
	if (!request->verify)
		hint("that is the 'verify' of your configuration; 'cowl apply --no-verify' skips it once");
	return r;
}
