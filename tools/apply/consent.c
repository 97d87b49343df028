/* Risky changes come first: held ones need a yes, and flagged ones are mentioned. */
#include "lib/base/error.h"
#include "tools/apply/plan.h"
#include "tools/git/summary.h"
#include "tools/ui/terminal.h"

#define FLAGS_SHOWN 10

static void print_held(const struct plan *plan, const struct change *change)
{
	auto_free char *shown = project_show_path(&plan->workspace->project, change->path);

	paint(stderr, TINT_ALARM, "  ! %s", shown);
	paint(stderr, TINT_PLAIN, "  %s", change->risk_reason ?: "");
	fputc('\n', stderr);
}

static int ask(const struct plan *plan, size_t held)
{
	const struct apply_request *request = plan->request;

	if (request->may_ask && !request->dry_run && can_ask() &&
	    ask_letter(held == 1 ? "Apply this too? [y/N] " : "Apply these too? [y/N] ", "yn", 'n') == 'y')
		return 0;

	int r = fail(-EDECISION, "nothing was applied: %s held for your consent",
		     held == 1 ? "this change is" : "these changes are");
	hint("'cowl diff PATH' shows one; --allow-risky takes them, --exclude PATH leaves one pending");
	return r;
}

/* A file that the session only committed is no change, and so has no risk of its own. */
int plan_mention_swept(struct plan *plan)
{
	const struct git_findings *findings = NULL;
	size_t count = 0;
	bool carries = false;

	for (size_t i = 0; i < plan->commit_plan_count; i++)
		carries = carries || plan->commit_plans[i].carries;
	int r = carries ? git_summary_find(plan->changes->git_summary, &findings) : 0;
	for (size_t i = 0; r == 0 && carries && i < findings->commit_count; i++)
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
	size_t flagged = 0;
	size_t held = 0;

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

		if (!outcome->chosen || outcome->to || change->risk == RISK_NONE)
			continue;
		if (change->risk == RISK_HELD && !plan->request->allow_risky && !change->consented) {
			print_held(plan, change);
			held++;
		} else if (flagged++ < FLAGS_SHOWN) {
			plan_note(plan, change->path, "needs a look: %s", change->risk_reason ?: "");
		}
	}
	if (flagged > FLAGS_SHOWN)
		strings_push(&plan->notes,
			     xformat("so do %s", counted(flagged - FLAGS_SHOWN, "more file").text));
	return held ? ask(plan, held) : 0;
}
