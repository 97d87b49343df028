/* The step of an apply that asks for a yes to what is held, in files and inside commits, and mentions what is
 * flagged. */
#include "lib/base/error.h"
#include "tools/apply/plan.h"
#include "tools/changes/commit_risks.h"
#include "tools/ui/terminal.h"

#define FLAGS_SHOWN 10
/* How many held files with one reason are named before the rest are counted. */
#define REPEATS_SHOWN 10

struct risk_tally {
	struct plan *plan;
	size_t flagged;
	size_t held_files;
	size_t held_in_commits;
	const char *last_reason;
	size_t repeats;
	size_t unnamed;
};

/* @commit is NULL for a pending file. */
static void count_risk(struct risk_tally *tally, const char *path, const char *commit, bool is_held,
		       const char *reason)
{
	auto_free char *place = commit ? xformat("in the commit %.12s ", commit) : xstrdup("");

	if (!is_held) {
		if (tally->flagged++ < FLAGS_SHOWN)
			plan_note(tally->plan, path, "%sneeds a look: %s", place, reason);
		return;
	}
	++*(commit ? &tally->held_in_commits : &tally->held_files);
	tally->repeats = reason == tally->last_reason ? tally->repeats + 1 : 0;
	tally->last_reason = reason;
	if (tally->repeats >= REPEATS_SHOWN) {
		tally->unnamed++;
		return;
	}

	auto_free char *shown = project_show_path(&tally->plan->workspace->project, path);
	paint(stderr, TINT_ALARM, "  ! %s", shown);
	paint_line(stderr, TINT_PLAIN, "  %s%s", place, reason);
}

static int conclude(const struct risk_tally *tally)
{
	const struct apply_request *request = tally->plan->request;
	const size_t held = tally->held_files + tally->held_in_commits;

	if (tally->flagged > FLAGS_SHOWN)
		strings_push(&tally->plan->notes,
			     xformat("so do %s", counted(tally->flagged - FLAGS_SHOWN, "more file").text));
	if (tally->unnamed)
		paint_line(stderr, TINT_PLAIN, "  and %s more; 'cowl status --all' names them",
			   count_text(tally->unnamed).text);
	if (!held ||
	    (request->may_ask && !request->dry_run && can_ask() &&
	     ask_letter(held == 1 ? "Apply this too? [y/N] " : "Apply these too? [y/N] ", "yn", 'n') == 'y'))
		return 0;

	int r = fail(-EDECISION, "nothing was applied: %s held for your consent",
		     held == 1 ? "this change is" : "these changes are");
	if (tally->held_files)
		hint("'cowl diff PATH' shows one; --allow-risky takes them, --exclude PATH leaves one "
		     "pending");
	if (tally->held_in_commits)
		hint("'cowl diff --commits' shows the commits; --allow-risky takes them, --squash takes only "
		     "the files");
	return r;
}

/* Whether the same bytes land as a file, for which the user has been asked. */
static bool lands_as_file(const struct plan *plan, const struct commit_risk *risk)
{
	return risk->same_as && plan_find(plan, risk->path)->chosen;
}

static bool lands_in_commit(const struct plan *plan, const struct commit_risk *risk)
{
	const struct outcome *outcome = plan_find(plan, risk->path);

	commit_plans_foreach(commit_plan, plan) {
		const struct own_commit *own = commit_plan->work && streq(commit_plan->root, risk->root)
						       ? session_repo_commit(commit_plan->work, &risk->id)
						       : NULL;

		if (own && commit_plan->takes_part)
			return (own->replayed || own->published) && outcome && outcome->chosen;
		if (own)
			return own->replayed || (own->published && commit_plan->takes_commits);
	}
	return false;
}

int plan_get_commit_consent(struct plan *plan)
{
	const struct changes *changes = plan->changes;
	struct risk_tally tally = { plan };
	bool any = false;

	for (size_t i = 0; i < plan->commit_plan_count; i++)
		any = any || (plan->commit_plans[i].work && plan->commit_plans[i].work->commits);

	int r = any && plan->request->style == COMMIT_AS_MADE ? changes_judge_commits(plan->changes) : 0;
	for (size_t i = 0; r == 0 && i < changes->commit_risk_count; i++) {
		const struct commit_risk *risk = &changes->commit_risks[i];

		if (lands_in_commit(plan, risk) && !lands_as_file(plan, risk))
			count_risk(&tally, risk->path, risk->id.hex,
				   risk->risk == RISK_HELD && !plan->request->allow_risky, risk->reason);
	}
	return r ?: conclude(&tally);
}

static size_t count_held_in_commits(struct plan *plan)
{
	size_t count = 0;

	if (plan->request->style != COMMIT_AS_MADE || changes_judge_commits(plan->changes) < 0)
		return 0;
	for (size_t i = 0; i < plan->changes->commit_risk_count; i++)
		count += plan->changes->commit_risks[i].risk == RISK_HELD &&
			 !plan->changes->commit_risks[i].same_as;
	return count;
}

/* A file that the session only committed is no change, and so has no risk of its own. */
int plan_mention_swept(struct plan *plan)
{
	const struct git_findings *findings = NULL;
	size_t count = 0;
	bool takes_commits = false;

	for (size_t i = 0; i < plan->commit_plan_count; i++)
		takes_commits = takes_commits || plan->commit_plans[i].takes_commits;
	int r = takes_commits ? git_summary_find(plan->changes->git_summary, &findings) : 0;
	for (size_t i = 0; r == 0 && takes_commits && i < findings->commit_count; i++)
		strings_foreach(path, &findings->commits[i].swept)
			if (!plan_find(plan, *path) && count++ < FLAGS_SHOWN)
				plan_note(plan, *path, "needs a look: the session committed your work in it");
	if (count > FLAGS_SHOWN)
		strings_push(&plan->notes,
			     xformat("so do %s", counted(count - FLAGS_SHOWN, "more file").text));
	return r;
}

int plan_get_consent(struct plan *plan)
{
	auto_progress struct progress progress = { "Checking", plan->count };
	struct risk_tally tally = { plan };

	outcomes_foreach(outcome, plan) {
		struct change *change = outcome->change;
		int r = outcome->chosen ? change_inspect(plan->changes, change) : 0;

		if (r < 0)
			return r;
		progress_advance(&progress, 1);
	}
	progress_end(&progress);
	outcomes_foreach(outcome, plan) {
		const struct change *change = outcome->change;

		if (outcome->chosen && !outcome->to && change->risk)
			count_risk(&tally, change->path, NULL,
				   change->risk == RISK_HELD && !plan->request->allow_risky &&
					   !change->consented,
				   change->risk_reason);
	}

	const size_t besides =
		tally.held_files && plan->request->whole_project ? count_held_in_commits(plan) : 0;
	int r = conclude(&tally);
	/* Whoever is told to pass --allow-risky should hear of all that it lets in. */
	if (r < 0 && besides)
		hint("the session's commits have %s besides; 'cowl status' lists them",
		     counted(besides, "held change").text);
	return r;
}
