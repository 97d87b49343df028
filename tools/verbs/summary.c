/* What `cowl run` ends with: a few lines on standard error, and on a terminal the question of what next. */
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/suggestions.h"
#include "lib/policy/policy.h"
#include "tools/changes/change_count.h"
#include "tools/changes/texts.h"
#include "tools/show/authors.h"
#include "tools/show/describe.h"
#include "tools/show/folds.h"
#include "tools/show/side_effects.h"
#include "tools/verbs/verbs.h"

#define NAMES_SHOWN 6
#define PLACES_OFFERED 20
#define WARNINGS_SHOWN 3
#define FOLDS_NAMED 2
/* Past these, counting lines would delay the prompt. */
#define LINE_COUNT_FILES 2000
#define LINE_COUNT_BYTES (8L * 1024 * 1024)

struct summary {
	struct workspace workspace;
	json_t *policy;
	struct changes changes;
	struct folds folds;
	struct authors authors;
	struct side_effects effects;
	const struct git_findings *git;
	/* The changes that have a line of their own in status, by area, and the ignored ones apart. */
	size_t files[AREA_OTHER + 1];
	size_t ignored;
};

static void summary_free(struct summary *summary)
{
	json_decref(summary->policy);
	side_effects_free(&summary->effects);
	authors_free(&summary->authors);
	folds_free(&summary->folds);
	changes_free(&summary->changes);
	workspace_close(&summary->workspace);
}

static bool has_lines_counted(const struct change *change)
{
	return change_is_committable(change) && change_has_line(change);
}

static bool is_quick_to_count(const struct summary *summary)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < summary->changes.count && bytes <= LINE_COUNT_BYTES; i++) {
		const struct change *change = &summary->changes.items[i];

		if (has_lines_counted(change))
			bytes += MIN(change->before->size, INT32_MAX) + MIN(change->after->size, INT32_MAX);
	}
	return summary->files[AREA_PROJECT] <= LINE_COUNT_FILES && bytes <= LINE_COUNT_BYTES;
}

static int print_line_counts(struct summary *summary)
{
	struct change_size size = { 0 };

	changes_foreach(change, &summary->changes) {
		int r = has_lines_counted(change) ? change_measure(&summary->changes, change, &size) : 0;

		if (r < 0)
			return r;
	}
	paint(stderr, TINT_GREEN, "  +%s", count_text(size.added).text);
	paint(stderr, TINT_RED, " -%s", count_text(size.removed).text);
	return 0;
}

/* Such as "8,214 ignored files in node_modules/"; "" if the area has nothing folded or ignored. */
static char *describe_rest(const struct summary *summary, enum area area)
{
	auto_buf struct buf places = { 0 };
	size_t loose = area == AREA_PROJECT ? summary->ignored : 0;
	size_t files = loose;
	size_t folds = 0;
	bool ignored = area == AREA_PROJECT;

	for (const struct fold *fold = summary->folds.items;
	     fold < summary->folds.items + summary->folds.count; fold++) {
		if (fold->area != area || !fold->files)
			continue;

		auto_free char *path = project_show_path(&summary->workspace.project, fold->path);
		if (folds++ < FOLDS_NAMED)
			buf_printf(&places, "%s%s/", folds == 1 ? " in " : ", ", path);
		files += fold->files;
		ignored &= fold->ignored;
	}
	if (!files)
		return xstrdup("");
	return xformat("%s%s%s", counted(files, ignored ? "ignored file" : "file").text, buf_text(&places),
		       folds > FOLDS_NAMED || (folds && loose) ? " and elsewhere" : "");
}

static void print_warning(const struct summary *summary, const struct change *change)
{
	auto_free char *path = project_show_path(&summary->workspace.project, change->path);
	auto_free char *author = author_text(&summary->authors, &summary->changes, change, SHORT_COMMAND);

	paint(stderr, TINT_ALARM, "%c %s", change_sign(change), path);
	if (!change->risk) {
		paint(stderr, TINT_PLAIN, " conflicts: %s", change->conflict_reason);
		return;
	}
	paint(stderr, TINT_PLAIN, " %s", change->risk_reason);
	if (author)
		paint(stderr, TINT_PLAIN, "; %s by '%s'", change_participle(change), author);
}

static void print_warnings(const struct summary *summary, enum area area, bool room_on_line)
{
	size_t count = 0;

	for (enum section section = 0; section < SECTION_COMMITS; section++)
		for (size_t i = 0; i < summary->changes.count; i++) {
			const struct change *change = &summary->changes.items[i];

			if (change->area != area || change_section(change) != section ||
			    count++ >= WARNINGS_SHOWN)
				continue;
			fputs(room_on_line && count == 1 ? "   " : "\n           ", stderr);
			print_warning(summary, change);
		}
	if (count <= WARNINGS_SHOWN)
		return;
	fputs("\n           ", stderr);
	paint(stderr, TINT_PLAIN, "and %s more that 'cowl status' lists first",
	      count_text(count - WARNINGS_SHOWN).text);
}

static int print_area(struct summary *summary, enum area area)
{
	auto_free char *rest = describe_rest(summary, area);
	size_t files = summary->files[area];
	size_t commits = area == AREA_PROJECT ? summary->git->commit_count : 0;
	int r = 0;

	if (!files && !commits && !*rest)
		return 0;
	fprintf(stderr, "  %-8s %s", area_name(area), files || commits ? counted(files, "file").text : "");
	if (area == AREA_PROJECT && files && is_quick_to_count(summary))
		r = print_line_counts(summary);
	if (commits)
		fprintf(stderr, "   %s", counted(commits, "commit").text);
	if (*rest)
		paint(stderr, TINT_DIM, files || commits ? "   (and %s)" : "%s", rest);
	print_warnings(summary, area, area != AREA_PROJECT && !*rest);
	fputc('\n', stderr);
	return r;
}

static void print_names(const char *label, const struct strings *names, const char *separator,
			const char *more)
{
	if (!names->count)
		return;
	fprintf(stderr, "  %-8s ", label);
	for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
		paint(stderr, TINT_PLAIN, "%s%s", i ? separator : "", names->items[i]);
	if (names->count > NAMES_SHOWN) {
		auto_free char *command = suggestions_complete(more);

		paint(stderr, TINT_DIM, "  (and %s more; see %s)",
		      count_text(names->count - NAMES_SHOWN).text, command);
	}
	fputc('\n', stderr);
}

static void print_absent(const struct side_effects *effects)
{
	print_names("absent", &effects->absent, ", ", "'cowl log --denied'");
	print_names("links", &effects->links, ", ", "'cowl log --denied'");
	if (!effects->to_allow.count)
		return;
	fprintf(stderr, "  %-8s cowl allow --save", "to show");
	for (size_t i = 0; i < effects->to_allow.count && i < PLACES_OFFERED; i++)
		paint(stderr, TINT_PLAIN, " %s", effects->to_allow.items[i]);
	fputc('\n', stderr);
}

static int gather(struct summary *summary, int64_t since)
{
	int r = policy_load(summary->workspace.session->dir_fd, &summary->policy);

	if (r >= 0)
		r = changes_load(&summary->workspace, CHANGES_SKIM_FOLDED | CHANGES_HOLDS_ONLY,
				 &summary->changes);
	if (r >= 0)
		r = git_summary_find(summary->changes.git_summary, &summary->git);
	if (r >= 0)
		r = authors_find(&summary->changes, change_stands_out, &summary->authors);
	if (r >= 0)
		r = side_effects_collect(summary->workspace.store, since, summary->policy, &summary->effects);
	if (r < 0)
		return r;

	change_count_keep(&summary->changes);
	folds_collect(&summary->changes, &summary->folds);
	changes_foreach(change, &summary->changes) {
		if (change_has_line(change))
			++*(change->ignored ? &summary->ignored : &summary->files[change->area]);
	}
	return 0;
}

static bool needs_a_decision(const struct summary *summary)
{
	bool any = summary->git->holds_work || summary->ignored;

	for (size_t i = 0; i < countof(summary->files); i++)
		any |= summary->files[i] > 0;
	for (size_t i = 0; i < summary->folds.count; i++)
		any |= summary->folds.items[i].area == AREA_PROJECT;
	return any;
}

static void print_headline(const struct summary *summary, bool throwaway)
{
	const char *name = summary->workspace.session->name;
	bool shared = summary->effects.shared.count;

	if (!needs_a_decision(summary))
		notice("%s has no changes to review", name);
	else
		notice("%s %s; nothing on your disk has changed%s", name,
		       throwaway ? "is thrown away with these changes" : "holds your changes",
		       shared                               ? " but shared files"
		       : summary->effects.has_conversations ? " but the agent's conversations"
							    : "");
}

static int ask_what_next(const struct session *session)
{
	auto_free char *program = install_program("cowl");
	char answer = ask_letter("[r]eview  [a]pply  [d]iscard  [k]eep for later (default)", "radk", 'k');
	const char *verb = answer == 'r' ? "review" : answer == 'a' ? "apply" : "discard";

	if (answer == 'k')
		return 0;
	execl(program, "cowl", verb, "-s", session->name, (char *)NULL);
	return fail_errno(last_error(), "cannot run '%s'", program);
}

static int run_summary(const struct args *args)
{
	auto_with(summary_free) struct summary summary = { 0 };
	const char *since = args_value(args, "since");

	int r = workspace_open_here(args, &summary.workspace);
	if (r >= 0)
		r = gather(&summary, since ? strtoll(since, NULL, 10) : 0);
	if (r < 0)
		return r;

	const struct session *session = summary.workspace.session;
	bool throwaway = policy_flag(summary.policy, "rm");
	print_headline(&summary, throwaway);
	for (enum area area = 0; r >= 0 && area <= AREA_OTHER; area++)
		r = print_area(&summary, area);
	print_names("refs", &summary.git->refs, ", ", "'cowl status'");
	print_names("shared", &summary.effects.shared, ", ", "'cowl log'");
	print_names("reached", &summary.effects.hosts, ", ", "'cowl log --net'");
	print_absent(&summary.effects);
	print_names("denied", &summary.effects.refused, ", ", "'cowl log --denied'");
	print_names("to allow", &summary.effects.options, " ", "'cowl explain'");
	if (r < 0 || !needs_a_decision(&summary))
		return r;
	if (throwaway) {
		fputs("hint: 'cowl undo' brings them back\n", stderr);
		return 0;
	}
	if (can_ask() && !session_is_running(session))
		return ask_what_next(session);
	paint_line(stderr, TINT_PLAIN,
		   "hint: 'cowl diff' shows them; 'cowl apply' keeps them; 'cowl discard' drops them");
	return 0;
}

const struct verb summary_verb = {
	.name = "summary",
	.summary = "Print the summary that ends a run",
	.options =
		(const struct option_spec[]){ { "since", 0, "N", "The run's first journal entry" }, { 0 } },
	.run = run_summary,
};
