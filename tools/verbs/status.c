/* cowl status: the net change, risky things first. */
#include "lib/base/json_values.h"
#include "lib/base/suggestions.h"
#include "lib/store/applied.h"
#include "tools/apply/select.h"
#include "tools/show/authors.h"
#include "tools/show/describe.h"
#include "tools/show/folds.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

/* How many changes with one reason are named before the rest are counted. */
#define REPEATS_SHOWN 5
#define TITLE_LIMIT 200

struct status {
	struct workspace workspace;
	struct changes changes;
	/* For --turn. */
	struct turn turn;
	struct turn_changes turn_set;
	struct folds folds;
	struct authors authors;
	const struct git_findings *git;
	/* Names every file, however many. */
	bool all;
	/* The heading that the next line must print first, or NULL. */
	const char *heading;
	const char *advice;
	bool printed;
};

static void status_free(struct status *status)
{
	authors_free(&status->authors);
	folds_free(&status->folds);
	changes_free(&status->changes);
	turn_changes_free(&status->turn_set);
	turn_free(&status->turn);
	workspace_close(&status->workspace);
}

static void start_line(struct status *status)
{
	if (status->heading) {
		putchar('\n');
		paint(stdout, TINT_BOLD, "%s", status->heading);
		if (status->advice && !answering_jail() && !status->turn.number) {
			auto_free char *advice = suggestions_complete(status->advice);

			paint(stdout, TINT_DIM, "  (%s)", advice);
		}
		putchar('\n');
	}
	status->heading = NULL;
	status->printed = true;
	fputs("  ", stdout);
}

static void print_reason(const struct status *status, const struct change *change, const char *reason)
{
	auto_free char *author = author_text(&status->authors, &status->changes, change, SHORT_COMMAND);

	paint(stdout, TINT_PLAIN, "%13s%s", "", reason);
	if (author && reason == change->risk_reason)
		paint(stdout, TINT_DIM, "; %s by '%s'", change_participle(change), author);
	putchar('\n');
}

static void print_change(struct status *status, const struct change *change)
{
	auto_free char *title = change_title(&status->workspace.project, change);
	auto_free char *remark = change_remark(change);

	start_line(status);
	paint(stdout, change_tint(change), "%-9s", change_kind_name(change->kind));
	paint(stdout, change_stands_out(change) ? TINT_ALARM : TINT_PLAIN, "%c %s", change_sign(change),
	      title);
	if (*remark)
		paint(stdout, TINT_DIM, "  (%s)", remark);
	if (change->host == HOST_MERGES)
		paint(stdout, TINT_DIM, "  (merges with your edit)");
	if (change->host == HOST_WITHHELD)
		paint(stdout, TINT_DIM, "  (never applied: %s)", change->conflict_reason);
	putchar('\n');
	if (change->risk)
		print_reason(status, change, change->risk_reason);
	if (change->host == HOST_CONFLICT)
		print_reason(status, change, change->conflict_reason);
}

static void print_changes(struct status *status, enum section section)
{
	const struct change *const last = status->changes.items + status->changes.count;
	const char *reason = NULL;
	size_t repeats = 0;
	size_t passed_over = 0;

	for (const struct change *change = status->changes.items; change < last; change++) {
		bool named = change_has_line(change) || (status->all && change->listed);
		if (!named || change_section(change) != section)
			continue;

		bool may_pass = section <= SECTION_FLAGGED && !status->all && change->host != HOST_CONFLICT;
		repeats = may_pass && change->risk_reason == reason ? repeats + 1 : 0;
		reason = change->risk_reason;
		if (repeats < REPEATS_SHOWN)
			print_change(status, change);
		else
			passed_over++;
	}
	if (passed_over)
		paint_line(stdout, TINT_DIM, "  and %s more; 'cowl status --all' names them",
			   count_text(passed_over).text);
}

static void print_folds(struct status *status, enum section section)
{
	size_t routine = 0;
	size_t risky = 0;

	for (const struct fold *fold = status->folds.items; fold < status->folds.items + status->folds.count;
	     fold++) {
		if (fold_section(fold) != section)
			continue;

		auto_free char *path = project_show_path(&status->workspace.project, fold->path);
		auto_free char *content = fold_describe(fold);
		start_line(status);
		paint(stdout, TINT_PLAIN, "%11s%s/", "", path);
		paint_line(stdout, TINT_DIM, "  %s", content);
	}
	for (size_t i = 0; section == SECTION_HOME && i < status->changes.count; i++) {
		const struct change *change = &status->changes.items[i];

		if (change->routine && !change->listed && !change->unselected && !change_is_folder(change)) {
			routine++;
			risky += change->risk != RISK_NONE;
		}
	}
	if (!routine)
		return;
	start_line(status);
	paint(stdout, TINT_DIM, "%11s%s of the agent's own bookkeeping", "", counted(routine, "file").text);
	if (risky)
		paint(stdout, TINT_DIM, "; %s risky", count_text(risky).text);
	putchar('\n');
}

static void print_notes(struct status *status, const struct strings *notes, const char *prefix)
{
	strings_foreach(note, notes) {
		start_line(status);
		paint_line(stdout, TINT_PLAIN, "%s%s", prefix, *note);
	}
}

static void print_commits(struct status *status)
{
	const struct project *project = &status->workspace.project;

	for (size_t i = 0; i < status->git->commit_count; i++) {
		const struct session_commit *commit = &status->git->commits[i];
		auto_free char *root = project_show_path(project, commit->root);
		auto_strings struct strings risks = { 0 };

		start_line(status);
		paint(stdout, TINT_YELLOW, "%.8s", commit->id);
		paint(stdout, TINT_PLAIN, "   %s", commit->subject);
		if (!streq(commit->root, project->root))
			paint(stdout, TINT_DIM, "  (in %s)", root);
		putchar('\n');
		strings_foreach(swept, &commit->swept) {
			auto_free char *path = project_show_path(project, *swept);

			paint_line(stdout, TINT_ALARM, "%11s! swept in your uncommitted work in %s", "",
				   path);
		}
		describe_commit_risks(&status->changes, commit, &risks);
		strings_foreach(line, &risks)
			paint_line(stdout, TINT_ALARM, "%11s! %s", "", *line);
	}
	print_notes(status, &status->git->refs, "");
	print_notes(status, &status->git->left_behind, "not applied: ");
}

static void print_heading(const struct status *status)
{
	const struct session *session = status->workspace.session;

	fputs("Session ", stdout);
	paint(stdout, TINT_BOLD, "%s", session->name);
	if (status->workspace.tie.branch)
		paint(stdout, TINT_PLAIN, " on branch %s", ref_short_name(status->workspace.tie.branch));
	puts(session_is_running(session)                 ? " (running)"
	     : store_is_applied(status->workspace.store) ? " (applied)"
							 : "");
}

static void print_turn_heading(const struct status *status)
{
	const struct turn *turn = &status->turn;
	auto_free char *title = turn_title(turn, TITLE_LIMIT);

	printf("Turn %jd of ", (intmax_t)turn->number);
	paint(stdout, TINT_BOLD, "%s", status->workspace.session->name);
	printf("%s%s%s\n",
	       turn->taken_back ? " (taken back)"
	       : turn->open     ? " (open)"
				: "",
	       *title ? ": " : "", title);
}

static int print_text(struct status *status)
{
	int r = authors_find(&status->changes, change_stands_out, &status->authors);
	if (r < 0)
		return r;
	if (!status->all)
		folds_collect(&status->changes, &status->folds);

	(status->turn.number ? print_turn_heading : print_heading)(status);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		status->heading = section_names[section].title;
		status->advice = section_names[section].advice;
		if (section == SECTION_CONFLICTS)
			print_notes(status, &status->changes.commit_conflicts, "commits  # ");
		if (section == SECTION_COMMITS)
			print_commits(status);
		print_changes(status, section);
		if (!status->all)
			print_folds(status, section);
	}
	if (!status->printed)
		puts(status->turn.number ? "No changes." : "No pending changes.");
	return 0;
}

static void print_json(const struct status *status)
{
	const struct project *project = &status->workspace.project;
	const struct session *session = status->workspace.session;
	json_t *commits = json_array();
	json_t *changes = json_array();
	auto_json json_t *report = json_pack(
		"{sssbsososososo}", "session", session->name, "running", session_is_running(session),
		"commits", commits, "refs", json_list(&status->git->refs, json_text_or_null), "left_behind",
		json_list(&status->git->left_behind, json_text_or_null), "changes", changes,
		"commit_conflicts", json_list(&status->changes.commit_conflicts, json_text_or_null));

	if (status->workspace.tie.branch)
		json_set_path(report, "branch", ref_short_name(status->workspace.tie.branch));
	for (size_t i = 0; i < status->git->commit_count; i++)
		json_array_append_new(commits, commit_json(&status->changes, &status->git->commits[i]));
	changes_foreach(change, &status->changes) {
		if (change->listed || change_stands_out(change))
			json_array_append_new(changes, change_json(project, change));
	}
	json_print_line(stdout, report);
}

static int load_pending(const struct args *args, struct status *status)
{
	const bool is_thorough = args_has(args, "json") || status->all;
	int r = changes_load(&status->workspace, is_thorough ? 0 : CHANGES_SKIM_FOLDED, &status->changes);

	return r < 0 ? r : show_select(args, &status->changes, &status->git);
}

static int load_turn(const struct args *args, struct status *status)
{
	int r = show_find_turn(args, &status->workspace, &status->turn)
			?: show_load_turn(args, &status->workspace, &status->turn_set, &status->changes);

	if (r >= 0)
		r = show_select(args, &status->changes, &status->git);
	return r < 0 || selection_is_given(args)
		       ? r
		       : turn_changes_commits(&status->turn_set, &status->changes, &status->git);
}

static int run_status(const struct args *args)
{
	auto_with(status_free) struct status status = { .all = args_has(args, "all") };
	bool json = args_has(args, "json");

	int r = show_open(args, &status.workspace);
	if (r >= 0 && !status.workspace.session && json)
		puts(NO_SESSION_JSON);
	if (r < 0 || !status.workspace.session)
		return r;
	r = args_has(args, "turn") ? load_turn(args, &status) : load_pending(args, &status);
	if (r < 0)
		return r;

	if (json) {
		print_json(&status);
		return 0;
	}
	show_paged(args);
	return print_text(&status);
}

const struct verb status_verb = {
	.name = "status",
	.words = "[PATH...]",
	.summary = "Show what the session changed, risky things first",
	.options =
		(const struct option_spec[]){
			{ "all", 'a', NULL, "Name every file, also in folded folders" },
			OPTIONS_SELECT,
			OPTION_TURN,
			OPTION_JSON,
			OPTION_COLOR,
			OPTION_NO_PAGER,
			{ 0 },
		},
	.run = run_status,
};
