/* Carries out `cowl discard`, of some changes or of a whole session. The journal keeps all that is
 * dropped, so undo needs only its entry. */
#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/store/applied.h"
#include "tools/apply/branch.h"
#include "tools/changes/edit_steps.h"
#include "tools/ui/terminal.h"

static void report(const struct transaction *transaction, bool whole, size_t count, bool json)
{
	if (json) {
		json_print_new(json_pack("{ss sb sI}", "session", transaction->session, "whole_session",
					 whole, "changes", (json_int_t)count));
		return;
	}
	if (whole)
		paint(stdout, TINT_PLAIN, "Discarded the session '%s'; 'cowl undo' brings it back.",
		      transaction->session);
	else if (transaction->summary)
		paint(stdout, TINT_PLAIN, "Discarded %s from '%s'; 'cowl undo' takes that back.",
		      transaction->summary, transaction->session);
	else
		paint(stdout, TINT_PLAIN, "Nothing to discard from '%s'.", transaction->session);
	putchar('\n');
}

/* HEAD, the index and the refs only make sense together, so they go together. */
static const char *dropped_git_dir(const struct plan *plan)
{
	const char *git_dir = plan->workspace->project.git_common_dir;

	outcomes_foreach(outcome, plan)
		if (git_dir && outcome->chosen && outcome->pick && !outcome->change->listed &&
		    !change_is_folder(outcome->change) && path_below(outcome->path, git_dir))
			return git_dir;
	return NULL;
}

static int drop_other_git_dirs(struct edit *edit, const struct plan *plan)
{
	auto_strings struct strings git_dirs = { 0 };
	int r = 0;

	outcomes_foreach(outcome, plan) {
		char *git_dir = outcome->pick && outcome->change->area == AREA_GIT && !outcome->change->listed
					? project_other_git_dir(&plan->workspace->project, outcome->path)
					: NULL;

		if (git_dir)
			strings_push(&git_dirs, git_dir);
	}
	strings_sort_unique(&git_dirs);
	for (size_t i = 0; r == 0 && i < git_dirs.count; i++)
		r = edit_follow_host_below(edit, git_dirs.items[i]);
	return r;
}

/* Whether @later, what the jail has changed since the plan was made, concerns @path. A new name in a folder
 * concerns the folder, and any change above @path but that of a folder's mode concerns it too. */
static bool is_changed_in(const struct differences *later, const char *path)
{
	size_t at = differences_place(later, path);

	if (at < later->count && path_below(later->items[at].path, path))
		return true;
	for (auto_free char *above = path_parent(path); strlen(above) > 1; *strrchr(above, '/') = '\0') {
		const struct difference *item = differences_find(later, above);

		if (item && !(S_ISDIR(item->before->mode) && S_ISDIR(item->after->mode)))
			return true;
	}
	return false;
}

static bool is_counted(const struct outcome *outcome)
{
	return outcome->chosen && outcome->change->listed && !outcome->to;
}

static void keep_outcome(struct plan *plan, struct outcome *outcome)
{
	if (is_counted(outcome))
		plan_note(plan, outcome->path, "stays, since the jail has changed it meanwhile");
	outcome->chosen = false;
}

static bool changes_git(const struct project *project, const struct differences *later)
{
	for (size_t i = 0; i < later->count; i++)
		if (project_area(project, later->items[i].path) == AREA_GIT ||
		    path_has_part(later->items[i].path, ".git"))
			return true;
	return false;
}

static int fail_as_changed(void)
{
	int r = fail(-EDECISION, "the jail has changed what was to be discarded meanwhile");

	hint("nothing was changed; look at it again");
	return r;
}

/* The user has not seen what the jail did after the plan was made, so that is not theirs to drop. */
static int keep_later_changes(struct edit *edit, struct plan *plan)
{
	const struct journal_query query = { plan->workspace->point, .ops = OPS_THAT_CHANGE_FILES };
	auto_differences struct differences later = { 0 };
	struct view *now = NULL;
	bool any = false;

	int r = journal_first(plan->workspace->store, &query, NULL);
	if (r <= 0 || (r = edit_view(edit, &now) ?: view_between(plan->workspace->view, now, &later)) < 0)
		return r;

	const bool used_git = changes_git(&plan->workspace->project, &later);
	outcomes_foreach(outcome, plan) {
		if (used_git && outcome->pick && outcome->change->area == AREA_GIT &&
		    !outcome->change->listed)
			return fail_as_changed();
		if (!outcome->chosen || !is_changed_in(&later, outcome->path))
			continue;
		keep_outcome(plan, outcome);
		keep_outcome(plan, outcome->from ?: outcome->to ?: outcome);
	}
	outcomes_foreach(outcome, plan)
		any = any || outcome->chosen;
	return any ? 0 : fail_as_changed();
}

static int drop(struct edit *edit, void *context)
{
	struct plan *plan = context;
	int r = check_view_is_current(plan->workspace, plan->transaction.seq)
			?: keep_later_changes(edit, plan);

	outcomes_foreach(outcome, plan) {
		const struct pick *pick = outcome->to ? outcome->to->pick : outcome->pick;

		if (r < 0 || !outcome->chosen)
			continue;
		if (!pick || !pick->partial)
			r = edit_follow_host(edit, outcome->path);
		else if (!outcome->to)
			r = edit_put_version(edit, outcome->path,
					     &(struct version){ outcome->after->mode ?: outcome->before->mode,
								.bytes = pick->partial });
	}

	if (r == 0)
		r = drop_other_git_dirs(edit, plan);

	const char *git_dir = dropped_git_dir(plan);
	if (r == 0 && git_dir)
		r = edit_follow_host_below(edit, git_dir)
			    ?: edit_unpin(edit, plan->workspace->project.root, UNPIN_ALL);
	return r ?: branch_settle_discard(edit, plan->workspace);
}

static void warn_of_commits(const struct plan *plan)
{
	outcomes_foreach(outcome, plan) {
		if (!outcome->chosen || !change_is_committable(outcome->change) ||
		    git_summary_commits_change(plan->changes->git_summary, outcome->path) <= 0)
			continue;

		auto_free char *shown = project_show_path(&plan->workspace->project, outcome->path);
		notice("the session's commits still hold their changes to '%s'; 'cowl apply --squash' keeps "
		       "those "
		       "out of your history",
		       shown);
		break;
	}
	error_clear();
}

int discard_locked(struct changes *changes, const struct pick *picks, size_t count, bool json)
{
	const struct apply_request request = { picks, count };
	auto_plan struct plan plan = { changes, changes->workspace, &request };
	const struct session_steps steps = { drop, NULL, &plan };
	size_t dropped = 0;
	bool any = false;
	int r = 0;

	transaction_init(&plan.transaction, plan.workspace->session, OP_DISCARD);
	plan.transaction.leaves_applied = store_is_applied(plan.workspace->store);
	plan_choose(&plan);
	outcomes_foreach(outcome, &plan) {
		dropped += is_counted(outcome);
		any = any || outcome->chosen;
	}
	if (any) {
		plan.transaction.summary =
			xstrdup(dropped ? counted(dropped, "change").text : "what the session did in git");
		r = transaction_run(&plan.transaction, plan.workspace->store, &steps);
	}
	if (r == 0 && plan.notes.count) {
		dropped -= plan.notes.count;
		free(plan.transaction.summary);
		plan.transaction.summary = xstrdup(counted(dropped, "change").text);
		strings_foreach(note, &plan.notes)
			notice("%s", *note);
	}
	if (r == 0)
		report(&plan.transaction, false, dropped, json);
	if (r == 0 && dropped_git_dir(&plan) && plan.workspace->tie.branch)
		branch_sync_if_running(plan.workspace);
	if (r == 0 && !dropped_git_dir(&plan) && fflush(stdout) == 0)
		warn_of_commits(&plan);
	return r;
}

int discard_changes(struct changes *changes, const struct pick *picks, size_t count)
{
	auto_close int lock = transaction_lock(&changes->workspace->project);

	return lock < 0 ? lock : discard_locked(changes, picks, count, false);
}

int discard_session(struct workspace *workspace, bool json)
{
	auto_transaction struct transaction transaction = { 0 };

	transaction_init(&transaction, workspace->session, OP_DISCARD);
	int r = session_lock(workspace->session);
	if (r == -EBUSY) {
		r = fail(r, "cannot discard the session '%s' while it is running", transaction.session);
		hint("'cowl stop -s %s' ends it; with paths, discard drops changes while it runs",
		     transaction.session);
	}
	if (r < 0)
		return r;

	view_close(&workspace->view);
	store_close(&workspace->store);
	r = session_discard(workspace->session, strtoll(transaction.id, NULL, 10));
	if (r == 0)
		report(&transaction, true, 0, json);
	return r;
}
