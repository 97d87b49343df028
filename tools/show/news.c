#include "tools/show/news.h"

#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "lib/policy/advice.h"
#include "lib/policy/hosts.h"
#include "lib/store/command_line.h"
#include "tools/changes/rewrites.h"
#include "tools/ui/terminal.h"

/* All of it goes into a model's context. */
#define PATHS_NAMED 15
#define REFUSALS_NAMED 8
#define STEPS_NAMED 12

void news_say(struct buf *out, const char *format, ...)
{
	auto_free char *line = xformat_rest(format, format);

	escape_into(out, line, strlen(line), "\t");
	buf_putc(out, '\n');
}

char *news_name_paths(const struct project *project, const struct strings *paths)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < paths->count && i < PATHS_NAMED; i++) {
		auto_free char *shown = project_show_path(project, paths->items[i]);

		buf_printf(&text, i ? ", %s" : "%s", shown);
	}
	if (paths->count > PATHS_NAMED)
		buf_printf(&text, " and %s more", count_text(paths->count - PATHS_NAMED).text);
	return buf_take(&text);
}

/* With @number above 0, each line gets its own. */
static void say_lines(struct buf *out, const char *text, int64_t number)
{
	while (*text) {
		const int length = (int)strcspn(text, "\n");

		if (number)
			news_say(out, "  %" PRId64 " | %.*s", number++, length, text);
		else
			news_say(out, "  %.*s", length - (length && text[length - 1] == '\r'), text);
		text += length + (text[length] != 0);
	}
}

static void say_note(const struct project *project, const struct user_note *note, struct buf *out)
{
	auto_free char *place = note_place(project, note);

	news_say(out, "The user left you a note%s%s:", *place ? " on " : "", place);
	say_lines(out, note->text, 0);
	if (!note->lines)
		return;
	news_say(out, "It is about %s:", note->first == note->last ? "this line" : "these lines");
	say_lines(out, note->lines, note->first);
}

static void add_if_work(struct workspace *workspace, const struct difference *item, struct strings *out)
{
	const mode_t mode = item->after->mode ?: item->before->mode;
	const enum area area = project_area(&workspace->project, item->path);

	if (!S_ISDIR(mode) && area != AREA_GIT && !paths_routine(workspace->paths, item->path, mode) &&
	    !paths_folded(workspace->paths, item->path, mode))
		strings_add(out, item->path);
}

/* Views show the host as it is now, so a step that changes the host is told by what it left pending. */
static int find_step_paths(struct workspace *workspace, const struct journal_entry *step, struct strings *out)
{
	auto_rewrite_sides struct rewrite_sides sides = { 0 };
	const bool by_pending = step->op == OP_APPLY || step->op == OP_UNDO;
	const struct difference *items[2];
	int r = view_open(workspace->store, step->seq, &sides.views[0])
			?: view_open(workspace->store, step->seq + 1, &sides.views[1]);

	if (r == 0 && by_pending)
		r = view_differences(sides.views[0], 0, &sides.held[0])
			    ?: view_differences(sides.views[1], 0, &sides.held[1]);
	else if (r == 0)
		r = view_between(sides.views[0], sides.views[1], &sides.held[0]);
	for (size_t at[2] = { 0 }; r == 0 && differences_next(&sides.held[0], &sides.held[1], at, items);)
		if (!items[0] || !items[1] || !record_is_same_version(items[0]->before, items[1]->before) ||
		    !record_is_same_version(items[0]->after, items[1]->after)) {
			add_if_work(workspace, items[0] ?: items[1], out);
			add_if_work(workspace, items[1] ?: items[0], out);
		}
	strings_sort_unique(out);
	return r;
}

static void say_step(const struct project *project, const struct journal_entry *step,
		     const struct strings *paths, struct buf *out)
{
	auto_free char *names = news_name_paths(project, paths);
	const char *detail = step->detail ?: "";

	if (step->op == OP_APPLY)
		news_say(out, "The user applied your work to their own files%s%s", *names ? ": " : ".",
			 names);
	else if (step->op == OP_UNDO)
		news_say(out, "The user undid the %s%s%s", detail, *names ? ", which concerns: " : ".",
			 names);
	else if (step->op == OP_DISCARD && !paths->count)
		news_say(out, "The user discarded %s.", detail);
	else if (step->op == OP_DISCARD)
		news_say(out, "The user discarded changes of yours, so read these again: %s", names);
	else if (step->op == OP_ROLLBACK && paths->count)
		news_say(out, "The user rolled back to '%s', so read these again: %s", detail, names);
	else if (step->op == OP_REVERT && paths->count)
		news_say(out, "The user reverted %s%s, so read these again: %s",
			 strspn(detail, "0123456789") ? "command " : "", detail, names);
	else if (paths->count)
		news_say(out, "The user's newer work was brought in, so read these again: %s", names);
}

/* An apply changes the host's files too, which is no edit of the user's. */
static bool is_left_by_step(struct workspace *workspace, struct view *view, const struct journal_entry *step,
			    const char *path)
{
	auto_with(record_free) struct record host = { 0 };
	const struct record *own;

	return step->op == OP_UNDO || view_stat(view, path, &own) < 0 || record_from_host(path, &host) < 0 ||
	       !(own->mode | host.mode) || record_same_content(workspace->store, own, &host) == 1;
}

static int explain_edits(struct workspace *workspace, const struct news_scan *scan,
			 const struct journal_entry *step, const struct strings *paths,
			 struct strings *explained)
{
	auto_view struct view *view = NULL;

	if (!scan->edited.count || (step->op != OP_APPLY && step->op != OP_UNDO && step->op != OP_SYNC))
		return 0;

	int r = view_open(workspace->store, step->seq, &view);
	for (size_t i = 0; r == 0 && i < scan->edited.count; i++) {
		const char *path = scan->edited.items[i];

		if (strings_has(paths, path) &&
		    (step->op == OP_SYNC || is_left_by_step(workspace, view, step, path)))
			strings_add(explained, path);
	}
	return r;
}

static void say_paths(const struct project *project, const char *text, struct strings *paths, struct buf *out)
{
	strings_sort_unique(paths);

	auto_free char *names = news_name_paths(project, paths);
	if (paths->count)
		news_say(out, "%s: %s", text, names);
}

/* The scan goes by times, and takes a file in a folder that the session has moved for the host's. */
static int sort_edit(struct workspace *workspace, const char *path, struct strings *edited,
		     struct strings *unseen)
{
	const struct record *base = view_base(workspace->view, path);
	const struct record *seen;
	int r = view_stat(workspace->view, path, &seen);

	if (r < 0 || (!seen->id && seen->mode && !streq(seen->origin ?: path, path)))
		return r;
	if (!seen->id && !base && (seen->mode || !workspace->tie.branch))
		strings_add(edited, path);
	else if (!workspace->tie.branch &&
		 (r = view_host_moved(workspace->view, path, base ?: &(struct record){ 0 })) > 0)
		strings_add(unseen, path);
	return r < 0 ? r : 0;
}

/* @edited starts with those that the user edited in the session. */
static int say_edits(struct workspace *workspace, const struct news_scan *scan,
		     const struct strings *explained, struct strings *edited, struct buf *out)
{
	auto_strings struct strings unseen = { 0 };
	int r = scan->edited.count ? workspace_look(workspace) : 0;

	for (size_t i = 0; r == 0 && i < scan->edited.count; i++) {
		const char *path = scan->edited.items[i];

		if (!strings_has(explained, path))
			r = sort_edit(workspace, path, edited, &unseen);
	}
	say_paths(&workspace->project, "The user edited these, so read them again", edited, out);
	say_paths(&workspace->project,
		  "The user edited their own copies of these, while you still have your versions", &unseen,
		  out);
	return r;
}

static int say_users_steps(struct workspace *workspace, const struct news_scan *scan, struct buf *out)
{
	auto_strings struct strings edited = { 0 };
	auto_strings struct strings explained = { 0 };
	size_t count = 0;

	for (const struct journal_entry *step = scan->steps.items;
	     step < scan->steps.items + scan->steps.count; step++) {
		auto_strings struct strings paths = { 0 };

		if (step->op < OP_READ)
			strings_add(&edited, step->path);
		/* A rule says that the jail asked for it. */
		if (step->op < OP_READ || step->rule || count++ >= STEPS_NAMED)
			continue;

		int r = find_step_paths(workspace, step, &paths)
				?: explain_edits(workspace, scan, step, &paths, &explained);
		if (r < 0)
			return r;
		say_step(&workspace->project, step, &paths, out);
	}
	if (count > STEPS_NAMED)
		news_say(out, "The user took %s more such steps; 'cowl status' shows what is left.",
			 count_text(count - STEPS_NAMED).text);
	return say_edits(workspace, scan, &explained, &edited, out);
}

static void say_refusal(const struct project *project, const struct journal_entry *refusal,
			const char *program, struct buf *out)
{
	const char *rule = refusal->rule ?: "";
	const char *target = after_prefix(rule, RULE_LINK) ?: refusal->path;
	auto_free char *needed = path_to_advise(target, rule);
	auto_free char *word = word_quote(needed);

	if (*refusal->path != '/') {
		news_say(out, "Refused: %s (%s)", refusal->path, rule);
	} else {
		auto_free char *shown = project_show_path(project, refusal->path);
		const bool is_write = refusal->detail && streq(refusal->detail, "write");

		news_say(out, "Refused: %s %s (%s)", is_write ? "writing" : "reading", shown, rule);
	}
	if (*target != '/' || target != refusal->path || lifting_key(rule, refusal->detail))
		news_say(out, "  If the task needs it, ask the user: %s request %s 'REASON'", program, word);
	else
		news_say(out, "  Only the user can change that; tell them if the task needs it.");
}

int news_describe(struct workspace *workspace, const struct news_scan *scan, struct buf *out)
{
	for (size_t i = 0; i < scan->notes.count; i++)
		say_note(&workspace->project, &scan->notes.items[i], out);

	int r = say_users_steps(workspace, scan, out);
	if (r == 0 && scan->may_have_harmed)
		r = news_describe_accidents(workspace, scan, out);
	for (size_t i = 0; i < scan->refusals.count && i < REFUSALS_NAMED; i++)
		say_refusal(&workspace->project, &scan->refusals.items[i], news_program(scan), out);
	if (scan->refusals.count > REFUSALS_NAMED)
		news_say(out, "%s more were refused; 'cowl log --denied' lists them.",
			 count_text(scan->refusals.count - REFUSALS_NAMED).text);
	return r;
}
