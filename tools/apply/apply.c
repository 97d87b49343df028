/* Runs the steps of an apply, which plan.h lists, for "cowl apply" and for the review screen. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/branch.h"
#include "tools/apply/select.h"
#include "tools/changes/bytecode.h"
#include "tools/changes/past.h"
#include "tools/ui/terminal.h"

static void commit_plan_free(struct commit_plan *commit_plan)
{
	for (size_t i = 0; i < commit_plan->commit_count; i++)
		free(commit_plan->commits[i].subject);
	free(commit_plan->commits);
	git_step_free(&commit_plan->step);
	entry_edits_free(&commit_plan->touched);
	strings_free(&commit_plan->kept_branches);
	buf_free(&commit_plan->delivered);
	buf_free(&commit_plan->kept_objects);
	session_repo_close(&commit_plan->work);
	free(commit_plan->root);
}

void plan_free(struct plan *plan)
{
	transaction_free(&plan->transaction);
	for (size_t i = 0; i < plan->commit_plan_count; i++)
		commit_plan_free(&plan->commit_plans[i]);
	free(plan->commit_plans);
	for (size_t i = 0; i < plan->moved_submodule_count; i++) {
		free(plan->moved_submodules[i].from);
		free(plan->moved_submodules[i].to);
		free(plan->moved_submodules[i].git_dir);
		buf_free(&plan->moved_submodules[i].config);
	}
	free(plan->moved_submodules);
	outcomes_foreach(outcome, plan) {
		record_free(&outcome->host);
		buf_free(&outcome->merged);
		buf_free(&outcome->without_tokens);
	}
	free(plan->outcomes);
	for (size_t i = 0; i < plan->record_count; i++) {
		record_free(plan->records[i]);
		free(plan->records[i]);
	}
	free(plan->records);
	git_files_free(&plan->files);
	free(plan->message);
	strings_free(&plan->notes);
	strings_free(&plan->left_behind);
}

int plan_add_swap(struct plan *plan, const char *path, const char *source)
{
	struct record *record = xalloc(sizeof(*record));
	int r = record_from_host(source ?: path, record);

	*array_push(plan->records, plan->record_count) = record;
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", source ?: path);
	if (source)
		swaps_add(&plan->transaction.files, path, &no_record,
			  &(struct version){ record->mode, .record = record });
	else
		swaps_add(&plan->transaction.files, path, record, &(struct version){ .record = &no_record });
	return 0;
}

/* Says what there is to do, as "3 files and 1 commit"; NULL if nothing. */
static char *summarise(const struct plan *plan)
{
	size_t files = 0;
	size_t commits = 0;
	bool any_file = false;

	outcomes_foreach(outcome, plan) {
		bool is_taken = outcome->chosen && outcome->fate != FATE_PENDING && !outcome->is_there;

		files += is_taken && outcome->change->listed && !outcome->to;
		any_file = any_file || is_taken;
	}
	bool any = any_file;
	commit_plans_foreach(commit_plan, plan) {
		commits += commit_plan->commit_count;
		any = any || commit_plan->takes_commits || commit_plan->commit_count ||
		      (commit_plan->follows_host &&
		       (commit_plan->work->commits || commit_plan->work->is_gone ||
			commit_plan->work->is_new));
	}
	if (files && commits)
		return xformat("%s as %s", counted(files, "file").text, counted(commits, "commit").text);
	if (files || commits)
		return xstrdup(counted(files ?: commits, files ? "file" : "commit").text);
	return any ? xstrdup(any_file ? "changes to no listed file" : "changes to the repository") : NULL;
}

static int make_plan(struct plan *plan)
{
	transaction_init(&plan->transaction, plan->workspace->session, OP_APPLY);
	plan_choose(plan);

	int r = plan_restrict(plan);
	if (r == 0)
		r = plan_get_consent(plan);
	if (r == 0) {
		plan_find_moved_submodules(plan);
		r = plan_resolve(plan);
	}
	if (r == 0)
		r = plan_land(plan) ?: plan_get_commit_consent(plan) ?: plan_move_submodules(plan) ?: plan_mention_swept(plan);

	auto_free char *summary = summarise(plan);
	auto_free char *limit = plan->workspace->past ? past_label(plan->workspace) : NULL;
	plan->transaction.summary = summary ? xformat("%s%s", summary, limit ?: "") : NULL;
	return r;
}

static int check_before_change(struct edit *edit, void *context)
{
	const struct plan *plan = context;

	return check_view_is_current(plan->workspace, plan->transaction.seq)
		       ?: plan_note_later_writes(edit, context);
}

/* What the user has typed is not lost with the apply. */
static void keep_message(const struct plan *plan)
{
	auto_free char *path = path_join(plan->workspace->project.state_dir, "last-message");

	if (plan->request->edit_message && plan->message && *plan->message &&
	    write_file(AT_FDCWD, path, plan->message, strlen(plan->message), false) == 0)
		hint("your commit message is kept in '%s'", path);
}

int apply_locked(struct changes *changes, const struct apply_request *request)
{
	auto_plan struct plan plan = { changes, changes->workspace, request };
	const struct session_steps steps = { check_before_change, plan_settle, &plan };
	bool acts = !request->dry_run;
	int r = make_plan(&plan);

	acts = acts && plan.transaction.summary;
	if (r == 0 && plan.transaction.summary)
		r = plan_verify(&plan);
	if (r == 0 && acts)
		r = plan_import(&plan);
	if (r == 0)
		r = swaps_plan(&plan.transaction.files);
	if (r == 0 && acts)
		r = transaction_run(&plan.transaction, plan.workspace->store, &steps);
	outcomes_foreach(outcome, &plan)
		if (r == 0 && acts && outcome->differs && !outcome->to)
			outdate_bytecode(outcome->change);
	if (r == 0)
		plan_report(&plan);
	else
		keep_message(&plan);
	if (r == 0 && acts && !request->branch && plan.workspace->tie.branch)
		branch_sync_if_running(plan.workspace);
	return r;
}

int apply_changes(struct changes *changes, const struct apply_request *request)
{
	auto_close int lock = transaction_lock(&changes->workspace->project);

	return lock < 0 ? lock : apply_locked(changes, request);
}

int apply_to_point(const struct workspace *workspace, const char *text, const struct apply_request *request)
{
	auto_workspace struct workspace earlier = { 0 };
	auto_changes struct changes changes = { 0 };
	auto_selection struct selection selection = { 0 };
	struct apply_request whole = *request;
	auto_close int lock =
		workspace_open_named(workspace->project.root, workspace->session->name, &earlier)
			?: transaction_lock(&earlier.project);
	int r = lock < 0 ? lock : workspace_look_back(&earlier, text);

	if (r == 0)
		r = changes_load(&earlier, CHANGES_UNINSPECTED, &changes)
			    ?: select_changes(&(struct args){ 0 }, &changes, false, &selection);
	whole.picks = selection.picks;
	whole.pick_count = selection.count;
	whole.whole_project = true;
	return r ?: apply_locked(&changes, &whole);
}

int apply_as_patches(struct changes *changes, struct strings *out)
{
	auto_free struct pick *picks = NULL;
	auto_free char *branch = xformat("cowl-patches-%d", getpid());
	struct apply_request request = {
		.whole_project = true, .branch = branch, .allow_risky = true, .dry_run = true
	};
	auto_plan struct plan plan = { changes, changes->workspace, &request };

	if (!changes->workspace->project.git_dir)
		return fail(-ENOENT, "patches need a git repository, and the project is none");
	for (size_t i = 0; i < changes->count; i++)
		if (change_is_committable(&changes->items[i]))
			array_push(picks, request.pick_count)->change = &changes->items[i];
	request.picks = picks;

	int r = make_plan(&plan);
	for (size_t i = 0; i < plan.commit_plan_count; i++)
		for (size_t n = 0; r == 0 && n < plan.commit_plans[i].commit_count; n++) {
			auto_buf struct buf patch = { 0 };

			r = commit_patch(plan.commit_plans[i].work->repo, &plan.commit_plans[i].commits[n].id,
					 PATCH_MAIL, &patch);
			if (r == 0 && patch.length)
				strings_push(out, buf_take(&patch));
		}
	return r;
}
