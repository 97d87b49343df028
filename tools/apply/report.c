/* The last step of an apply: tells the user, in text or JSON, what it did and what is still pending. */
#include "lib/base/json_values.h"
#include "lib/base/path.h"
#include "lib/base/suggestions.h"
#include "tools/apply/plan.h"
#include "tools/ui/terminal.h"

#define LINES_SHOWN 20
#define NAMES_SHOWN 3

enum pending_kind {
	LEFT_PROJECT,
	LEFT_IGNORED,
	LEFT_HOME,
	LEFT_GIT,
	LEFT_OTHER,
	LEFT_KINDS,
};

static const struct {
	const char *key;
	const char *noun;
	const char *advice;
} pending_kinds[LEFT_KINDS] = {
	[LEFT_PROJECT] = { "project", "project change", "'cowl apply' takes them" },
	[LEFT_IGNORED] = { "ignored", "ignored file",
			   "'cowl apply --ignored' takes them, or rebuild them by running the install or "
			   "build here" },
	[LEFT_HOME] = { "home", "home change",
			"'cowl apply --home' takes them, 'cowl discard --home' drops them" },
	[LEFT_GIT] = { "git", ".git file", "'cowl apply PATH' takes one" },
	[LEFT_OTHER] = { "other", "other change", "'cowl apply --all' takes them" },
};

struct tally {
	size_t count;
	/* The first few files, or the folders that they fold into. */
	struct strings names;
	bool more;
};

static enum pending_kind kind_of(const struct change *change)
{
	static const enum pending_kind by_area[] = { [AREA_PROJECT] = LEFT_PROJECT,
						     [AREA_HOME] = LEFT_HOME,
						     [AREA_GIT] = LEFT_GIT,
						     [AREA_OTHER] = LEFT_OTHER };

	return change->ignored ? LEFT_IGNORED : by_area[change->area];
}

static bool is_taken(const struct outcome *outcome)
{
	return outcome->chosen && outcome->fate != FATE_PENDING && !outcome->to && outcome->change->listed &&
	       !outcome->is_there;
}

static void count_change(const struct project *project, const struct change *change,
			 struct tally tallies[LEFT_KINDS])
{
	struct tally *tally = &tallies[kind_of(change)];

	if (!change->listed || change->before->flags & RECORD_SUBSTITUTED || change->host == HOST_WITHHELD)
		return;
	tally->count++;
	if (tally->more)
		return;

	auto_free char *path = xstrndup(change->path, change->folded ?: strlen(change->path));
	auto_free char *shown = project_show_path(project, path);
	auto_free char *name = xformat("%s%s", shown, change->folded ? "/" : "");
	if (strings_has(&tally->names, name))
		return;
	tally->more = tally->names.count == NAMES_SHOWN;
	if (!tally->more)
		strings_add(&tally->names, name);
}

/* The plan for an earlier point knows nothing of what came later, so the session is looked at again. */
static bool count_afresh(const struct workspace *earlier, struct tally tallies[LEFT_KINDS])
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	auto_free char *intent = path_join(earlier->project.state_dir, INTENT_FILE);

	/* Clearing up an unfinished transaction would wait for the lock that this process holds. */
	if (access(intent, F_OK) == 0)
		return false;

	int r = workspace_open_named(earlier->project.root, earlier->session->name, &workspace)
			?: changes_load(&workspace, CHANGES_UNINSPECTED, &changes);

	for (size_t i = 0; r == 0 && i < changes.count; i++)
		count_change(&earlier->project, &changes.items[i], tallies);
	return r == 0;
}

static void count_pending(const struct plan *plan, struct tally tallies[LEFT_KINDS])
{
	outcomes_foreach(outcome, plan)
		if (!outcome->to && !(outcome->chosen && outcome->is_there) &&
		    !(is_taken(outcome) && !outcome->wanted.bytes && !outcome->written_since))
			count_change(&plan->workspace->project, outcome->change, tallies);
}

static void print_pending(const struct tally tallies[LEFT_KINDS])
{
	bool any = false;

	for (size_t kind = 0; kind < LEFT_KINDS; kind++) {
		const struct tally *tally = &tallies[kind];

		if (!tally->count)
			continue;
		if (!any)
			paint_line(stdout, TINT_BOLD, "Still pending:");
		any = true;
		paint(stdout, TINT_PLAIN, "  %s:", counted(tally->count, pending_kinds[kind].noun).text);
		for (size_t i = 0; i < tally->names.count; i++)
			paint(stdout, TINT_PLAIN, "%s %s", i ? "," : "", tally->names.items[i]);
		paint_line(stdout, TINT_PLAIN, "%s", tally->more ? ", ..." : "");

		auto_free char *advice = suggestions_complete(pending_kinds[kind].advice);
		paint_line(stdout, TINT_DIM, "    %s", advice);
	}
}

/* The commit plan's step has moved into the transaction if that was run. */
static const struct ref_moves *moves_of(const struct plan *plan, const struct commit_plan *commit_plan)
{
	for (size_t i = 0; i < plan->transaction.repo_count; i++)
		if (streq(plan->transaction.repos[i].root, commit_plan->root))
			return &plan->transaction.repos[i].moves;
	return &commit_plan->step.moves;
}

static void describe_refs(const struct plan *plan, const struct commit_plan *commit_plan, struct strings *out)
{
	const struct ref_moves *moves = moves_of(plan, commit_plan);
	const char *branch = moves->head_to.branch;

	if (commit_plan->work && commit_plan->work->is_new && commit_plan->follows_host)
		strings_add(out, "new repository");
	for (size_t i = 0; i < moves->count; i++) {
		const struct ref_move *move = &moves->items[i];

		if (!streq(move->name, branch ?: "") ||
		    (!oid_is_set(&move->from) && ref_moves_change_head(moves)))
			strings_push(out, xformat("%s %s '%s'", oid_is_set(&move->from) ? "moved" : "new",
						  ref_kind(move->name), ref_short_name(move->name)));
	}
	if (!same_branch(&moves->head_from, &moves->head_to))
		strings_push(out, branch ? xformat("switched to branch '%s'", ref_short_name(branch))
					 : xstrdup("switched to a detached HEAD"));
}

static void print_commit_plan(const struct plan *plan, const struct commit_plan *commit_plan)
{
	auto_free char *shown = project_show_path(&plan->workspace->project, commit_plan->root);
	auto_free char *lead = streq(commit_plan->root, plan->workspace->project.root)
				       ? xstrdup("  ")
				       : xformat("  %s: ", shown);
	size_t first = commit_plan->commit_count > LINES_SHOWN ? commit_plan->commit_count - LINES_SHOWN : 0;
	auto_strings struct strings refs = { 0 };

	if (first)
		paint_line(stdout, TINT_DIM, "%s%s", lead, counted(first, "earlier commit").text);
	for (size_t i = first; i < commit_plan->commit_count; i++) {
		paint(stdout, TINT_YELLOW, "%s%.12s ", lead,
		      plan->request->dry_run ? "commit" : commit_plan->commits[i].id.hex);
		paint_line(stdout, TINT_PLAIN, "%s", commit_plan->commits[i].subject);
	}
	describe_refs(plan, commit_plan, &refs);
	strings_foreach(line, &refs)
		paint_line(stdout, TINT_PLAIN, "%s%s", lead, *line);
}

static void print_text(const struct plan *plan, const struct tally tallies[LEFT_KINDS])
{
	const char *name = plan->workspace->session->name;
	bool dry_run = plan->request->dry_run;

	if (plan->transaction.summary)
		paint(stdout, TINT_BOLD, "%s %s from '%s'%s", dry_run ? "Would apply" : "Applied",
		      plan->transaction.summary, name, dry_run ? ":" : "; 'cowl undo' takes that back.");
	else
		paint(stdout, TINT_PLAIN, "Nothing to apply from '%s'.", name);
	putchar('\n');
	outcomes_foreach(outcome, plan) {
		auto_free char *shown = dry_run && is_taken(outcome)
						? project_show_path(&plan->workspace->project, outcome->path)
						: NULL;

		if (shown) {
			paint(stdout, TINT_PLAIN, "  %-9s", change_kind_name(outcome->change->kind));
			paint_line(stdout, TINT_PLAIN, " %s", shown);
		}
	}
	for (size_t i = 0; i < plan->commit_plan_count; i++)
		print_commit_plan(plan, &plan->commit_plans[i]);
	strings_foreach(note, &plan->notes)
		paint_line(stdout, TINT_YELLOW, "note: %s", *note);
	if (plan->left_behind.count)
		paint_line(stdout, TINT_BOLD,
			   "Left behind; 'cowl shell -s %s' still reaches stashes and commits:", name);
	strings_foreach(line, &plan->left_behind)
		paint_line(stdout, TINT_PLAIN, "  %s", *line);
	print_pending(tallies);
}

static void print_json(const struct plan *plan, const struct tally tallies[LEFT_KINDS])
{
	auto_strings struct strings refs = { 0 };
	json_t *changes = json_array();
	json_t *commits = json_array();
	json_t *pending = json_object();

	outcomes_foreach(outcome, plan) {
		if (!is_taken(outcome))
			continue;

		auto_free char *shown = project_show_path(&plan->workspace->project, outcome->path);
		json_t *item = json_pack("{ss ss}", "area", area_name(outcome->change->area), "change",
					 change_kind_name(outcome->change->kind));
		json_set_path(item, "path", shown);
		json_array_append_new(changes, item);
	}
	commit_plans_foreach(commit_plan, plan) {
		describe_refs(plan, commit_plan, &refs);
		for (const struct landed_commit *commit = commit_plan->commits;
		     commit && commit < commit_plan->commits + commit_plan->commit_count; commit++)
			json_array_append_new(commits,
					      json_pack("{ss so}", "id", commit->id.hex, "subject",
							json_text(commit->subject, strlen(commit->subject))));
	}
	for (size_t kind = 0; kind < LEFT_KINDS; kind++)
		json_object_set_new(pending, pending_kinds[kind].key,
				    json_integer((json_int_t)tallies[kind].count));

	json_print_new(json_pack("{ss sb so so so so so so}", "session", plan->workspace->session->name,
				 "dry_run", plan->request->dry_run, "changes", changes, "commits", commits,
				 "refs", json_list(&refs, json_text_or_null), "notes",
				 json_list(&plan->notes, json_text_or_null), "left_behind",
				 json_list(&plan->left_behind, json_text_or_null), "pending", pending));
}

void plan_report(struct plan *plan)
{
	struct tally tallies[LEFT_KINDS] = { 0 };

	if (!plan->workspace->past || plan->request->dry_run || plan->request->branch ||
	    !count_afresh(plan->workspace, tallies))
		count_pending(plan, tallies);
	if (plan->workspace->past && plan->request->dry_run && plan_has_later_work(plan) > 0)
		strings_add(&plan->notes, "what the session did later would stay pending");
	if (plan->request->json)
		print_json(plan, tallies);
	else
		print_text(plan, tallies);
	for (size_t kind = 0; kind < LEFT_KINDS; kind++)
		strings_free(&tallies[kind].names);
}

void print_obstacles(const struct strings *lines)
{
	for (size_t i = 0; lines->count > 1 && i < lines->count && i <= LINES_SHOWN; i++)
		paint_line(stderr, TINT_PLAIN, "  %s", i < LINES_SHOWN ? lines->items[i] : "...");
}
