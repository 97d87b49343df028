/* `cowl turns`: a line for each prompt, with what it changed. */
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/json_values.h"
#include "tools/changes/turn_changes.h"
#include "tools/show/describe.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

#define PROMPT_LIMIT 60
#define FILES_WIDTH 9
#define NO_PROMPT "(no prompt)"

static json_t *turn_json(const struct turn *turn, const struct turn_counts *counts)
{
	return json_pack("{sI so sI sI sI sI sI so sb sb sI so}", "number", (json_int_t)turn->number,
			 "prompt", json_text_or_null(turn->prompt), "from", (json_int_t)turn->from, "to",
			 (json_int_t)turn->to, "files", (json_int_t)counts->size.files, "added",
			 (json_int_t)counts->size.added, "removed", (json_int_t)counts->size.removed, "time",
			 time_json(turn->time), "open", turn->open, "taken_back", turn->taken_back, "risks",
			 (json_int_t)counts->risks, "risk", json_text_or_null(counts->risk));
}

static void print_json(const struct session *session, const struct turns *turns,
		       const struct turn_figures *figures)
{
	json_t *list = json_array();
	auto_json json_t *report =
		json_pack("{ss? so}", "session", session ? session->name : NULL, "turns", list);

	for (size_t i = 0; i < figures->count; i++)
		json_array_append_new(list, turn_json(&turns->items[i], &figures->items[i]));
	json_print_line(stdout, report);
}

static void print_turn(const struct turn *turn, const struct turn_counts *counts, const char *title,
		       int width)
{
	const bool has_lines = counts->size.added || counts->size.removed;

	paint(stdout, TINT_CYAN, "%4jd  ", (intmax_t)turn->number);
	paint_raw(stdout, turn->taken_back || !*turn->prompt ? TINT_DIM : TINT_BOLD, title, strlen(title));
	printf("%*s  %-*s", width - text_columns(title), "", has_lines ? FILES_WIDTH : 0,
	       counted(counts->size.files, "file").text);
	if (has_lines) {
		paint(stdout, TINT_GREEN, " +%s", count_text(counts->size.added).text);
		paint(stdout, TINT_RED, " -%s", count_text(counts->size.removed).text);
	}
	if (turn->taken_back || turn->open)
		paint(stdout, TINT_DIM, turn->taken_back ? "  (taken back)" : "  (open)");
	if (counts->risk)
		paint(stdout, counts->held ? TINT_ALARM : TINT_YELLOW, "  ! %s", counts->risk);
	if (counts->risks > 1)
		paint(stdout, TINT_DIM, " (and %s more)", count_text(counts->risks - 1).text);
	putchar('\n');
}

static void print_text(const struct turns *turns, const struct turn_figures *figures)
{
	auto_strings struct strings titles = { 0 };
	int width = 0;

	for (size_t i = 0; i < figures->count; i++) {
		const struct turn *turn = &turns->items[i];

		strings_push(&titles, *turn->prompt ? turn_title(turn, PROMPT_LIMIT) : xstrdup(NO_PROMPT));
		width = MAX(width, text_columns(titles.items[titles.count - 1]));
	}
	for (size_t i = 0; i < figures->count; i++)
		print_turn(&turns->items[i], &figures->items[i], titles.items[i], width);
}

static int run_turns(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_turns struct turns turns = { 0 };
	auto_turn_figures struct turn_figures figures = { 0 };

	int r = show_open(args, &workspace);
	if (r >= 0 && workspace.session)
		r = store_now(workspace.store, &workspace.point) ?: turns_load(workspace.store, &turns)
								 ?: turns_count(&workspace, &turns, &figures);
	if (r < 0)
		return r;
	if (args_has(args, "json")) {
		print_json(workspace.session, &turns, &figures);
	} else if (turns.count) {
		show_paged(args);
		print_text(&turns, &figures);
	} else if (workspace.session) {
		notice("'%s' has no turns", workspace.session->name);
	}
	return 0;
}

const struct verb turns_verb = {
	.name = "turns",
	.summary = "List the prompts, each with the files and lines that it changed, and its risks",
	.options = (const struct option_spec[]){ OPTION_JSON, OPTION_COLOR, OPTION_NO_PAGER, { 0 } },
	.run = run_turns,
};
