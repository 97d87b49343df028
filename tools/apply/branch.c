#include "tools/apply/branch.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/store/tie.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/follow_host.h"
#include "tools/apply/put_git.h"
#include "tools/apply/sync.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/past.h"

int branch_check_name(const char *name)
{
	auto_free char *ref = xformat(BRANCHES "%s", name);

	if (!ref_name_is_valid(ref) || *name == '-' || streq(name, "HEAD") || strlen(ref) >= PATH_MAX)
		return fail(-EUSAGE, "'%s' is not a name that git allows for a branch", name);
	return 0;
}

static int check_project(const struct project *project)
{
	return project->git_dir ? 0
				: fail(-EUSAGE, "--branch needs a git repository, and the project is none");
}

int branch_check_name_is_free(const struct refs *host, const char *branch)
{
	for (size_t i = 0; i < host->count; i++) {
		const char *other = host->items[i].name;

		if (!streq(other, branch) && (path_below(other, branch) || path_below(branch, other)))
			return fail(-EEXIST, "git cannot make the branch '%s' beside your branch '%s'",
				    ref_short_name(branch), ref_short_name(other));
	}
	return 0;
}

static int find_start(const struct project *project, struct tie *tie)
{
	auto_repo struct repo *repo = NULL;
	auto_refs struct refs host = { 0 };
	int r = repo_open(project, project->root, &repo) ?: refs_read(repo, &host)
							 ?: branch_check_name_is_free(&host, tie->branch);
	const struct oid *tip = &refs_find(&host, tie->branch)->id;

	tie->base = tie->start = oid_is_set(tip) ? *tip : host.head.id;
	if (r == 0 && !oid_is_set(&tie->base))
		return fail(-EUSAGE, "--branch needs a commit to start from, and the repository has none");
	return r;
}

static int store_first_tie(struct workspace *workspace, const struct tie *tie)
{
	auto_edit struct edit *edit = NULL;

	return edit_begin_unlisted(workspace->store, &edit) ?: put_tie(edit, &workspace->project, tie) ?: edit_commit(edit);
}

int branch_start(struct workspace *workspace, const char *name)
{
	auto_tie struct tie tie = { xformat(BRANCHES "%s", name) };

	return branch_check_name(name) ?: check_project(&workspace->project)
		       ?: find_start(&workspace->project, &tie) ?: store_first_tie(workspace, &tie)
				?: sync_session(workspace, &(struct sync_request){ SYNC_QUIET, .starts = true });
}

int branch_untie(struct workspace *workspace)
{
	auto_close int lock = transaction_lock(&workspace->project);
	auto_edit struct edit *edit = NULL;
	auto_git_files struct git_files files = { 0 };
	auto_session_repo struct session_repo *work = NULL;
	int r = lock < 0 ? lock : edit_begin(workspace->store, &edit) ?: workspace_look(workspace);

	if (r == 0 && workspace->tie.branch)
		r = git_files_load(workspace->store, workspace->view, &files)
			    ?: session_repo_open(&files, workspace->project.root, &work);
	if (r < 0 || !work)
		return r;
	if (session_repo_has_git_changes(work)) {
		r = fail(-EDECISION, "'%s' has commits or refs that are not applied",
			 workspace->session->name);
		hint("nothing was changed; 'cowl apply' puts them on '%s', and 'cowl discard .git' drops "
		     "them",
		     ref_short_name(workspace->tie.branch));
		return r;
	}

	const int64_t seq = edit_journal(edit, &(struct journal_entry){ .op = OP_SYNC });
	tie_free(&work->tie);
	return seq < 0 ? (int)seq : git_follow_host(edit, work) ?: edit_commit(edit);
}

int branch_check_apply(const struct plan *plan, const struct session_repo *work)
{
	const struct apply_request *request = plan->request;
	const char *name = ref_short_name(work->tie.branch ?: "");
	int r = 0;

	if (!work->tie.branch)
		return 0;
	if (refs_find(&work->host, work->tie.branch)->in_use) {
		r = fail(-EDECISION, "the session is on the branch '%s', which you have checked out", name);
		hint("nothing was changed; switch to another branch, or let the session follow your checkout "
		     "with 'cowl sync --untie'");
	} else if (request->style == COMMIT_NONE || request->resolution == RESOLVE_MARKERS) {
		r = fail(-EUSAGE, "the session is on the branch '%s', so an apply changes none of your files",
			 name);
		hint("'cowl sync --markers' leaves a conflict in the session, and 'cowl sync --untie' leaves "
		     "the branch");
	} else if (!work->busy && !streq(work->now.head.branch ?: "", work->tie.branch)) {
		r = fail(-EDECISION, "the session has left its branch '%s'", name);
		hint("nothing was changed; have it switch back, or put its work on another branch with "
		     "--branch");
	}
	return r;
}

void branch_leave_checkout(struct session_repo *work, struct ref_moves *moves)
{
	session_repo_untie_host(work, ref_moves_end(moves, work->tie.branch) ? moves : NULL);
	head_set(&moves->head_from, NULL, &no_oid);
	head_set(&moves->head_to, NULL, &no_oid);
}

static const struct commit_plan *find_project(const struct plan *plan)
{
	for (size_t i = 0; i < plan->commit_plan_count; i++)
		if (streq(plan->commit_plans[i].root, plan->workspace->project.root) &&
		    plan->commit_plans[i].work && !plan->commit_plans[i].work->is_new)
			return &plan->commit_plans[i];
	return NULL;
}

int branch_limit_outcomes(struct plan *plan)
{
	const struct commit_plan *own = find_project(plan);

	outcomes_foreach(outcome, plan) {
		uint32_t mode = outcome->after->mode;
		bool is_empty_folder = S_ISDIR(mode) && outcome->change->listed;

		if (outcome->for_branch && (outcome->commit_plan != own || is_empty_folder || S_ISFIFO(mode)))
			outcome->fate = FATE_PENDING;
	}
	return plan->request->branch ? check_project(&plan->workspace->project) : 0;
}

int branch_settle_file(struct edit *edit, const struct outcome *outcome)
{
	const struct version *landed = &outcome->result;
	struct record record;

	if (outcome->written_since || S_ISDIR(landed->mode))
		return branch_set_base(edit, outcome->path, outcome->after);
	if (!landed->mode)
		return edit_remove(edit, outcome->path)
			       ?: branch_set_base(edit, outcome->path, &(struct record){ 0 });
	if (!landed->bytes && record_is_same_version(landed->record, outcome->after) && landed->record->id &&
	    landed->record->mode == landed->mode && !(landed->record->flags & RECORD_ON_HOST))
		return branch_set_base(edit, outcome->path, landed->record);
	return edit_store_version(edit, landed, &record) ?: edit_pin(edit, outcome->path, &record);
}

int branch_settle(struct edit *edit, const struct plan *plan, const struct commit_plan *commit_plan)
{
	const struct session_repo *work = commit_plan->work;
	auto_free char *path = path_join(work->git_dir, TIE_FILE);
	struct tie tie = plan->workspace->tie;

	if (!commit_plan->follows_host || past_base_has_moved(plan->workspace, path))
		return 0;
	tie.base = work->now.head.id;
	return (work->damage || work->is_gone ? git_follow_host(edit, work) : 0)
		       ?: put_tie(edit, &plan->workspace->project, &tie);
}

int branch_settle_discard(struct edit *edit, const struct workspace *workspace)
{
	if (!workspace->tie.branch)
		return 0;
	return put_tie(edit, &workspace->project, &workspace->tie) ?: branch_show_files(edit, workspace);
}

int branch_settle_undo(struct edit *edit, struct store *store, struct view *before,
		       const struct git_step *back)
{
	const struct project *project = store_session(store)->project;
	auto_tie struct tie tie = { 0 };

	tie_read(store, before, &tie);
	for (size_t i = 0; tie.branch && streq(back->root, project->root) && i < back->moves.count; i++) {
		const struct ref_move *move = &back->moves.items[i];

		if (!streq(move->name, tie.branch))
			continue;
		tie.base = tie.files = oid_is_set(&move->to) ? move->to : tie.start;
		return branch_take_back_files(edit, before, back->repo, &move->from, &tie.base)
			       ?: put_tie(edit, project, &tie);
	}
	return 0;
}

void branch_sync_if_running(const struct workspace *workspace)
{
	auto_workspace struct workspace fresh = { 0 };

	if (session_is_running(workspace->session) &&
	    (workspace_open_named(workspace->project.root, workspace->session->name, &fresh) < 0 ||
	     sync_locked(&fresh, &(struct sync_request){ SYNC_QUIET }) < 0))
		notice("%s", error_message(-EIO));
	error_clear();
}
