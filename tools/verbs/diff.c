/* cowl diff: the changes as a patch, as figures, or as the commits that the session made. */
#include <limits.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "tools/apply/select.h"
#include "tools/changes/against.h"
#include "tools/changes/commit_risks.h"
#include "tools/changes/texts.h"
#include "tools/git/forecast.h"
#include "tools/show/describe.h"
#include "tools/show/difftool.h"
#include "tools/show/folds.h"
#include "tools/show/patch.h"
#include "tools/show/seen.h"
#include "tools/ui/terminal.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

#define STAT_NAME_LIMIT 50
#define STAT_BAR 40

struct comparison {
	struct workspace workspace;
	struct view *from;
	struct view *to;
	struct other_session against;
	struct turn_changes turn;
	/* For --unseen: the net change, and what the user has seen of it. */
	struct changes pending;
	struct seen_files seen;
	struct differences differences;
	struct changes changes;
	struct patch_options options;
	const struct change **chosen;
	size_t count;
};

struct stat_line {
	char *title;
	enum diff_form form;
	size_t added;
	size_t removed;
};

static void comparison_free(struct comparison *comparison)
{
	free(comparison->chosen);
	changes_free(&comparison->changes);
	differences_free(&comparison->differences);
	turn_changes_free(&comparison->turn);
	seen_free(&comparison->seen);
	changes_free(&comparison->pending);
	other_session_free(&comparison->against);
	view_close(&comparison->from);
	view_close(&comparison->to);
	workspace_close(&comparison->workspace);
}

static int open_point(struct store *store, const char *name, struct view **ret)
{
	int64_t point;

	int r = name ? journal_find_point(store, name, &point) : store_now(store, &point);
	return r < 0 ? r : view_open(store, point, ret);
}

/* Risks are looked for, since a risky file is not seen with its folded folder. */
static int compare_with_seen(struct comparison *comparison)
{
	struct workspace *workspace = &comparison->workspace;
	int r = changes_load(workspace, CHANGES_SKIM_FOLDED, &comparison->pending);

	if (r >= 0)
		r = seen_load(&comparison->seen, &comparison->pending);
	if (r < 0)
		return r;
	seen_differences(&comparison->seen, &comparison->differences);
	return changes_from(workspace, workspace->view, &comparison->differences, 0, &comparison->changes);
}

static int compare_with_other(const struct args *args, struct comparison *comparison)
{
	struct workspace *workspace = &comparison->workspace;
	int r = open_point(workspace->store, args_value(args, "to"), &comparison->to);

	if (r >= 0)
		r = differences_against(workspace, comparison->to, args_value(args, "against"),
					&comparison->against, &comparison->differences);
	if (r < 0)
		return r;
	if (isatty(STDERR_FILENO))
		notice("- is '%s', + is '%s'", args_value(args, "against"), workspace->session->name);
	return changes_from(workspace, comparison->to, &comparison->differences, CHANGES_NO_RENAMES,
			    &comparison->changes);
}

static int compare(const struct args *args, struct comparison *comparison)
{
	struct workspace *workspace = &comparison->workspace;
	const char *from = args_value(args, "from");

	if (args_has(args, "turn"))
		return show_load_turn(args, workspace, &comparison->turn, &comparison->changes);
	if (args_has(args, "against"))
		return compare_with_other(args, comparison);
	if (args_has(args, "unseen"))
		return compare_with_seen(comparison);
	if (!args_has(args, "to") && (!from || streq(from, "start")))
		return changes_load(workspace, CHANGES_UNINSPECTED, &comparison->changes);

	int r = open_point(workspace->store, args_value(args, "to"), &comparison->to);
	if (r >= 0 && from && !streq(from, "start"))
		r = open_point(workspace->store, from, &comparison->from);
	if (r < 0)
		return r;

	r = comparison->from ? view_between(comparison->from, comparison->to, &comparison->differences)
			     : view_differences(comparison->to, 0, &comparison->differences);
	return r < 0 ? r
		     : changes_from(workspace, comparison->to, &comparison->differences, 0,
				    &comparison->changes);
}

/* The bulk comes last: what a typed path only draws along, and the caches and bookkeeping of the home. */
static bool is_bulk(const struct change *change, const bool *picked, const struct changes *changes)
{
	return !picked[change - changes->items] ||
	       (change->area != AREA_PROJECT && (change->folded || change->routine));
}

static int choose(const struct args *args, struct comparison *comparison)
{
	struct changes *changes = &comparison->changes;
	auto_selection struct selection selection = { 0 };
	auto_free bool *picked = xalloc(changes->count + 1);
	size_t drawn_along = 0;

	int r = select_shown(args, changes, &selection);
	if (r < 0)
		return r;
	for (size_t i = 0; i < selection.count; i++)
		picked[selection.picks[i].change - changes->items] = true;
	for (int bulk = 0; bulk < 2; bulk++)
		changes_foreach(change, changes)
			if (!change->unselected && !change_is_folder(change) &&
			    is_bulk(change, picked, changes) == bulk) {
				*array_push(comparison->chosen, comparison->count) = change;
				drawn_along += selection.count && !picked[change - changes->items];
			}
	if (selection.unmatched)
		notice("no change matches '%s'", selection.unmatched);
	if (drawn_along)
		notice("an apply of these paths takes %s, shown last",
		       counted(drawn_along, "more file").text);
	return 0;
}

/* Whether a patch can say all that the change does. */
static bool fits_a_patch(const struct change *change)
{
	const uint32_t before = change->before->mode;
	const uint32_t after = change->after->mode;

	if (change_is_folder(change) || (after && !record_has_bytes(change->after)))
		return false;
	return !S_ISREG(after) || !S_ISREG(before) || !((before ^ after) & 07666);
}

static void mention_the_rest(const struct changes *changes)
{
	const struct change *first = NULL;
	size_t count = 0;

	changes_foreach(change, changes)
		if (change->listed && !change->folded && !fits_a_patch(change) && !count++)
			first = change;
	if (!first)
		return;

	auto_free char *title = change_title(&changes->workspace->project, first);
	notice("a patch has no empty folders, pipes or permissions; 'cowl status' shows %s, such as '%s'",
	       counted(count, "such change").text, title);
}

/* Stops at the first file that a later commit takes back, or that lies on another branch. */
static int mention_if_only_committed(const struct committed_file *file, void *context)
{
	const struct changes *changes = context;
	auto_free char *path = path_join(file->repo->root, file->edit->path);

	if (!S_ISREG(file->edit->after.mode) || changes_find(changes, path) ||
	    !path_below(path, changes->workspace->project.root))
		return 0;

	auto_free char *shown = project_show_path(&changes->workspace->project, path);
	notice("the session's commits also change '%s', which this patch lacks; 'cowl diff --commits' shows "
	       "them",
	       shown);
	return -ECANCELED;
}

static void print_bar(enum tint tint, char sign, size_t lines, size_t most)
{
	char bar[STAT_BAR + 1];
	size_t length = most <= STAT_BAR || !lines ? lines : 1 + lines * (STAT_BAR - 1) / most;

	memset(bar, sign, sizeof(bar));
	paint_raw(stdout, tint, bar, length);
}

static void print_stat_lines(const struct stat_line *lines, size_t count)
{
	size_t width = 0;
	size_t most = 0;
	struct stat_line total = { 0 };

	for (const struct stat_line *line = lines; line < lines + count; line++) {
		if (strlen(line->title) > width && strlen(line->title) <= STAT_NAME_LIMIT)
			width = strlen(line->title);
		if (line->added + line->removed > most)
			most = line->added + line->removed;
		total.added += line->added;
		total.removed += line->removed;
	}
	for (const struct stat_line *line = lines; line < lines + count; line++) {
		paint(stdout, TINT_PLAIN, " %-*s | ", (int)width, line->title);
		if (line->form == DIFF_TEXT)
			printf("%4zu%s", line->added + line->removed, line->added + line->removed ? " " : "");
		else
			fputs(line->form == DIFF_BINARY ? " Bin" : "   ?", stdout);
		print_bar(TINT_GREEN, '+', line->added, most);
		print_bar(TINT_RED, '-', line->removed, most);
		putchar('\n');
	}
	printf(" %s changed, %s(+), %s(-)\n", counted(count, "file").text,
	       counted(total.added, "insertion").text, counted(total.removed, "deletion").text);
}

static int print_stat(struct comparison *comparison)
{
	auto_free struct stat_line *lines = xalloc((comparison->count + 1) * sizeof(*lines));
	auto_strings struct strings titles = { 0 };

	for (size_t i = 0; i < comparison->count; i++) {
		auto_file_diff struct file_diff diff = { .as_text = comparison->options.text };

		int r = change_diff(&comparison->changes, comparison->chosen[i], 0, &diff);
		if (r < 0)
			return r;
		strings_push(&titles, change_title(&comparison->workspace.project, comparison->chosen[i]));
		lines[i] = (struct stat_line){ titles.items[i], diff.form, diff.added, diff.removed };
	}
	if (comparison->count)
		print_stat_lines(lines, comparison->count);
	return 0;
}

static int add_patch_json(struct comparison *comparison, const struct change *change, json_t *object)
{
	auto_free char *text = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);

	if (!memory)
		out_of_memory();

	int r = patch_print(&comparison->changes, change, &comparison->options, memory);
	fclose(memory);
	json_object_set_new(object, "patch", json_text(text, length));
	return r;
}

static int print_json(struct comparison *comparison, bool with_patches)
{
	json_t *files = json_array();
	auto_json json_t *report =
		json_pack("{ssso}", "session", comparison->workspace.session->name, "changes", files);

	for (size_t i = 0; i < comparison->count; i++) {
		json_t *object = change_json(&comparison->workspace.project, comparison->chosen[i]);
		auto_file_diff struct file_diff diff = { .as_text = comparison->options.text };

		json_array_append_new(files, object);
		int r = change_diff(&comparison->changes, comparison->chosen[i], 0, &diff);
		if (r >= 0 && with_patches)
			r = add_patch_json(comparison, comparison->chosen[i], object);
		if (r < 0)
			return r;
		json_object_set_new(object, "binary", json_boolean(diff.form == DIFF_BINARY));
		json_object_set_new(object, "added", json_integer((json_int_t)diff.added));
		json_object_set_new(object, "removed", json_integer((json_int_t)diff.removed));
	}
	json_print_line(stdout, report);
	return 0;
}

static void print_commit(const struct session_commit *commit, const struct buf *patch)
{
	const char *end = buf_text(patch) + patch->length;

	paint(stdout, TINT_YELLOW, "commit %s", commit->id);
	fputs("\nAuthor: ", stdout);
	paint(stdout, TINT_PLAIN, "%s", commit->author);
	printf("\nDate:   %s\n\n    ", time_text(commit->time).text);
	paint(stdout, TINT_PLAIN, "%s", commit->subject);
	fputs("\n\n", stdout);
	for (const char *line = buf_text(patch), *stop; line < end; line = stop + 1) {
		auto_buf struct buf shown = { 0 };

		stop = memchr(line, '\n', end - line);
		stop = stop ? stop : end;
		if (must_escape(stdout))
			escape_into(&shown, line, stop - line, "\t");
		else
			buf_add(&shown, line, stop - line);
		paint_raw(stdout, patch_line_tint(line), buf_text(&shown), shown.length);
		putchar('\n');
	}
	putchar('\n');
}

static int print_commits(const struct args *args, struct comparison *comparison)
{
	enum patch_form form = comparison->options.binary ? PATCH_BINARY
			       : comparison->options.text ? PATCH_TEXT
							  : PATCH_PLAIN;
	auto_json json_t *report =
		json_pack("{sss[]}", "session", comparison->workspace.session->name, "commits");
	const struct git_findings *findings;

	int r = args_has(args, "turn")
			? turn_changes_commits(&comparison->turn, &comparison->changes, &findings)
			: git_summary_find(comparison->changes.git_summary, &findings);
	if (r == 0 && args_has(args, "json"))
		r = changes_judge_commits(&comparison->changes);
	for (size_t i = 0; r >= 0 && i < findings->commit_count; i++) {
		const struct session_commit *commit = &findings->commits[i];
		auto_buf struct buf patch = { 0 };

		/* The host's objects may hold what the jail is refused; git inside shows it all the rest. */
		r = git_summary_patch(comparison->changes.git_summary, commit,
				      args_has(args, "stat") || answering_jail() ? PATCH_STAT : form, &patch);
		if (r >= 0 && args_has(args, "json")) {
			json_t *object = commit_json(&comparison->changes, commit);

			json_object_set_new(object, "patch", json_text(buf_text(&patch), patch.length));
			json_array_append_new(json_object_get(report, "commits"), object);
		} else if (r >= 0) {
			print_commit(commit, &patch);
		}
	}
	if (r >= 0 && args_has(args, "json"))
		json_print_line(stdout, report);
	return r;
}

static int read_options(const struct args *args, struct patch_options *options)
{
	const char *context = args_value(args, "unified");
	char *end = NULL;
	long lines = context ? strtol(context, &end, 10) : DEFAULT_CONTEXT;

	if (context && (end == context || *end || lines < 0 || lines > INT_MAX / 4))
		return fail(-EUSAGE, "--unified takes a number of lines, not '%s'", context);
	if (args_has(args, "commits") && (args->word_count || args_has(args, "from")))
		return fail(-EUSAGE, "--commits shows whole commits, so it takes neither paths nor --from");
	if (args_has(args, "tool") &&
	    (args_has(args, "commits") || args_has(args, "stat") || args_has(args, "json")))
		return fail(
			-EUSAGE,
			"--tool opens files in your difftool, so it takes no --commits, --stat or --json");
	if (args_has(args, "unseen") && (args_has(args, "commits") || args_has(args, "from") ||
					 args_has(args, "to") || args_has(args, "turn")))
		return fail(-EUSAGE, "--unseen goes from what you have seen to now, so it takes no "
				     "--commits, --from, --to or --turn");
	if (args_has(args, "against") && (args_has(args, "commits") || args_has(args, "from") ||
					  args_has(args, "unseen") || args_has(args, "turn")))
		return fail(-EUSAGE,
			    "--against starts from another session's files, so it takes no --commits, "
			    "--from, --turn or --unseen");
	if (args_has(args, "turn") && (args_has(args, "from") || args_has(args, "to")))
		return fail(-EUSAGE, "a turn has its own two points, so --turn takes no --from or --to");
	*options = (struct patch_options){ lines, args_has(args, "binary"), args_has(args, "text") };
	return 0;
}

static int run_diff(const struct args *args)
{
	auto_with(comparison_free) struct comparison comparison = { 0 };

	int r = read_options(args, &comparison.options);
	if (r >= 0)
		r = show_open(args, &comparison.workspace);
	if (r >= 0 && !comparison.workspace.session && args_has(args, "json"))
		puts(NO_SESSION_JSON);
	if (r < 0 || !comparison.workspace.session)
		return r;
	/* A patch names its files from the root, as git's does. */
	comparison.workspace.project.shows_from_cwd = args_has(args, "stat") && !args_has(args, "json");
	r = compare(args, &comparison);
	if (r >= 0)
		r = choose(args, &comparison);
	if (r < 0)
		return r;

	if (!args_has(args, "commits") && !args_has(args, "json") && isatty(STDERR_FILENO))
		mention_the_rest(&comparison.changes);
	if (!args_has(args, "commits") && !args_has(args, "json") && !comparison.to &&
	    !args_has(args, "unseen") && !args_has(args, "turn") && !selection_is_given(args) &&
	    forecast_files(comparison.changes.git_summary, mention_if_only_committed, &comparison.changes) <
		    0)
		error_clear();
	if (args_has(args, "tool"))
		return difftool_run(&comparison.changes, comparison.chosen, comparison.count);
	show_paged(args);
	if (args_has(args, "commits"))
		return print_commits(args, &comparison);
	if (args_has(args, "json"))
		return print_json(&comparison, !args_has(args, "stat"));
	if (args_has(args, "stat"))
		return print_stat(&comparison);
	for (size_t i = 0; r >= 0 && i < comparison.count; i++)
		r = patch_print(&comparison.changes, comparison.chosen[i], &comparison.options, stdout);
	return r;
}

const struct verb diff_verb = {
	.name = "diff",
	.words = "[PATH...]",
	.summary = "Show the changes to the project as a patch",
	.options =
		(const struct option_spec[]){
			OPTIONS_SELECT,
			{ "all", 0, NULL, "Show every change outside git directories" },
			{ "stat", 0, NULL, "Count the changed lines of each file" },
			{ "tool", 0, NULL, "Open read-only copies of both sides in your git difftool" },
			{ "binary", 0, NULL, "Include the bytes of binary files" },
			{ "text", 0, NULL, "Show binary files as text" },
			{ "commits", 0, NULL, "Show the commits that the session made" },
			{ "unseen", 0, NULL,
			  "Show what is new since you marked files as seen in the review" },
			{ "against", 0, "SESSION", "Start from the files of this other session" },
			OPTION_TURN,
			{ "from", 0, "POINT", "Start at this point (default: start)" },
			{ "to", 0, "POINT", "End at this point (default: now)" },
			{ "unified", 'U', "N", "Show N lines around each change" },
			OPTION_JSON,
			OPTION_COLOR,
			OPTION_NO_PAGER,
			{ 0 },
		},
	.run = run_diff,
};
