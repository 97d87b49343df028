/* The review screen's second tab: shows what each command did, and rolls back or reverts from there. */
#include "lib/base/error.h"
#include "tools/history/rewind.h"
#include "tools/show/describe.h"
#include "tools/tui/review.h"

#define ENTRIES_SHOWN 1000
#define TITLE_LIMIT 200
#define WHOLE_COMMAND_LIMIT 4000
#define QUESTION_COMMAND_LIMIT 30
#define DEEPEST_INDENT 5

struct noting {
	const struct project *project;
	struct document *document;
};

static const char *hints(const struct review *review)
{
	return "r roll back to here  v revert command  Tab details  1 changes  ? help  q quit";
}

/* A cursor on the last step stays on the last, so that a running session scrolls by. */
static int prepare(struct review *review)
{
	struct position *list = &review->tab->list;
	size_t old_count = review->timeline.count;

	if (review->timeline_loaded)
		return 0;
	review->timeline_loaded = true;

	int r = timeline_load(&review->timeline, review->workspace->store, review->workspace->point);
	if (list->cursor + 1 >= old_count && !review->tab->in_document)
		tab_select(review, review->timeline.count, -1);
	return r;
}

static size_t count(const struct review *review)
{
	return review->timeline.count;
}

static void draw_entry(const struct review *review, size_t index, struct pen *pen)
{
	const struct step *step = &review->timeline.steps[index];
	auto_free char *title = step_title(&review->timeline, step, TITLE_LIMIT);
	struct phrase time = time_text(step->time);
	int tint = step->changes ? TINT_PLAIN : TINT_DIM;

	pen_print(pen, TINT_DIM, "%.5s", time.text + strlen(time.text) - strlen("00:00:00"));
	pen_print(pen, step->refusals ? TINT_ALARM : TINT_CYAN, " %c ",
		  step->refusals      ? '!'
		  : step->connections ? '@'
				      : ' ');
	pen_fill(pen, pen->x + (step->depth < DEEPEST_INDENT ? step->depth : DEEPEST_INDENT));
	pen_print(pen, step->label ? TINT_YELLOW | EMPHASIS_BOLD : tint, "%s", title);
}

static void note_entry(const struct journal_entry *entry, void *context)
{
	const struct noting *noting = context;
	auto_free char *subject = entry_subject(noting->project, entry);

	document_note(noting->document, entry_tint(entry), "%-8s %s", op_name(entry->op), subject);
}

static void describe_origin(const struct review *review, const struct command *command,
			    struct document *document)
{
	auto_free char *folder = command->cwd && *command->cwd
					 ? project_show_path(&review->workspace->project, command->cwd)
					 : NULL;

	if (folder && !streq(folder, "."))
		document_note(document, TINT_DIM, "in %s", folder);
	while ((command = command_parent(&review->timeline.commands, command))) {
		auto_free char *text = command_text(command, SHORT_COMMAND);

		document_note(document, TINT_DIM, "from #%jd %s", (intmax_t)command->id, text);
	}
}

static int describe(struct review *review, size_t index, bool brief, struct document *document)
{
	if (index >= review->timeline.count) {
		document_note(document, TINT_PLAIN, "Nothing has happened yet.");
		return 0;
	}

	const struct step *step = &review->timeline.steps[index];
	const struct command *command = commands_find(&review->timeline.commands, step->command);
	auto_free char *title =
		step_title(&review->timeline, step, brief ? TITLE_LIMIT : WHOLE_COMMAND_LIMIT);
	struct noting noting = { &review->workspace->project, document };
	struct phrase rest;

	document_note(document, TINT_BOLD, "%s", title);
	if (command)
		document_note(document, TINT_DIM, "command #%jd at %s, point %jd", (intmax_t)command->id,
			      time_text(step->time).text, (intmax_t)step->first);
	else
		document_note(document, TINT_DIM, "at %s, point %jd", time_text(step->time).text,
			      (intmax_t)step->first);
	if (command)
		describe_origin(review, command, document);
	document_gap(document);
	if (command && !step->changes && !step->connections && !step->refusals)
		document_note(document, TINT_PLAIN, "It started the commands that follow.");

	int r = step_each_entry(review->workspace->store, step, ENTRIES_SHOWN, note_entry, &noting, &rest);
	if (*rest.text)
		document_note(document, TINT_DIM, "%s", rest.text);
	return r;
}

int report_rewind(struct review *review, int r, const char *done, const struct rewind_result *result)
{
	if (r == -EDECISION && result->conflicts.count) {
		auto_free char *path =
			project_show_path(&review->workspace->project, result->conflicts.items[0]);

		return fail(r, "Nothing was reverted: it conflicts with later changes to %s%s", path,
			    result->conflicts.count > 1 ? " and more" : "");
	}
	if (r < 0)
		return r;
	r = review_reload(review);
	if (result->pruned)
		review_say(review, TINT_YELLOW, "%s, but history no longer holds %s", done,
			   counted(result->pruned, "file").text);
	else if (result->seq)
		review_say(review, TINT_GREEN, "%s: %s changed. Rolling back that step takes it back.", done,
			   counted(result->changed, "path").text);
	else
		review_say(review, TINT_YELLOW, "There was nothing to take back");
	return r < 0 ? r : 1;
}

static int roll_back(struct review *review, const struct step *step)
{
	auto_free char *title = step_title(&review->timeline, step, QUESTION_COMMAND_LIMIT);
	auto_free char *label = xformat("%jd", (intmax_t)step->first);
	auto_rewind_result struct rewind_result result = { 0 };

	if (!dialog_confirm(review, "Roll the session back to %s%s?",
			    step->is_checkpoint ? "" : "just before ", title))
		return 1;

	int r = rewind_to_point(review->workspace->store, step->first, label, &result);
	return report_rewind(review, r, "Rolled back", &result);
}

static int revert(struct review *review, const struct step *step)
{
	auto_free char *title = step_title(&review->timeline, step, QUESTION_COMMAND_LIMIT);
	auto_rewind_result struct rewind_result result = { 0 };

	if (!step->command)
		return fail(-EINVAL, "Only a command can be reverted; r rolls back to this point");
	if (!dialog_confirm(review, "Revert %s, and all that it started?", title))
		return 1;

	int r = rewind_command(review->workspace->store, step->command, &result);
	return report_rewind(review, r, "Reverted", &result);
}

static int use_key(struct review *review, int key)
{
	size_t cursor = review->tab->list.cursor;

	if (cursor >= review->timeline.count || (key != 'r' && key != 'v'))
		return 0;
	return (key == 'r' ? roll_back : revert)(review, &review->timeline.steps[cursor]);
}

const struct tab_operations timeline_tab = {
	.title = "Timeline",
	.list_eighths = 4,
	.hints = hints,
	.prepare = prepare,
	.count = count,
	.draw_entry = draw_entry,
	.describe = describe,
	.key = use_key,
};
