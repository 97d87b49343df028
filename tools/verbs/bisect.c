/* `cowl bisect`: the command line, and the words for what the search has found. */
#include "tools/history/bisect.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/json_values.h"
#include "tools/show/credits.h"
#include "tools/show/describe.h"
#include "tools/verbs/verbs.h"

#define TITLE_LIMIT 100

struct finding {
	const struct workspace *workspace;
	const struct bisection *found;
	bool json;
};

static void print_json(const struct finding *finding, const struct journal_entry *entry, struct credit credit,
		       const struct command *command)
{
	const struct turn *turn = credit.turn;
	auto_json json_t *report =
		json_pack("{ss so so so ss sI sI sI}", "session", finding->workspace->session->name, "prompt",
			  json_text_or_null(turn ? turn->prompt : NULL), "command_id",
			  json_id_or_null(entry->command), "command", argv_json(command), "op",
			  op_name(entry->op), "good", (json_int_t)finding->found->good, "bad",
			  (json_int_t)finding->found->bad, "runs", (json_int_t)finding->found->runs);

	credit_add_json(credit, report);
	json_print_line(stdout, report);
}

static void print_text(const struct finding *finding, const struct journal_entry *entry, struct credit credit,
		       const struct command *command)
{
	const struct turn *turn = credit.turn;
	auto_free char *title = turn ? turn_title(turn, TITLE_LIMIT) : NULL;
	auto_free char *subject = entry_subject(&finding->workspace->project, entry);
	/* An edit by the agent's own process says more by its file, and that process is all of the run. */
	const bool is_edit = credit.call && !credit.call->command;
	auto_free char *text = command && !is_edit ? command_text(command, TITLE_LIMIT)
						   : xformat("%s %s", op_name(entry->op), subject);

	if (turn) {
		paint(stdout, TINT_BOLD, "It began to fail in turn %" PRId64 "%s", turn->number,
		      *title ? ": " : "");
		paint_raw(stdout, TINT_BOLD, title, strlen(title));
	} else {
		paint(stdout, TINT_BOLD, "It began to fail outside any turn");
	}
	putchar('\n');
	paint(stdout, TINT_PLAIN, "  after: %s", text);
	if (credit.call && !streq(credit.call->command ?: "", text))
		credit_print(credit);
	putchar('\n');
	if (command && command->parent && !is_edit)
		paint_line(stdout, TINT_DIM, "  'cowl revert %" PRId64 "' takes that command back",
			   command->id);
	if (turn)
		paint_line(stdout, TINT_DIM, "  'cowl diff --turn %" PRId64 "' shows the turn", turn->number);
	paint_line(stdout, TINT_DIM, "  'cowl rollback %" PRId64 "' returns to where it last passed",
		   finding->found->good);
}

static int report(const struct journal_entry *entry, void *context)
{
	const struct finding *finding = context;
	auto_commands struct commands commands = { 0 };
	auto_credits struct credits credits = { 0 };
	int r = credits_load(finding->workspace->store, &credits)
			?: commands_load(finding->workspace->store, &commands);

	if (r == 0)
		(finding->json ? print_json : print_text)(finding, entry,
							  credit_find(&credits, &commands, entry),
							  commands_find(&commands, entry->command));
	return r;
}

static int run_bisect(const struct args *args)
{
	auto_workspace struct workspace workspace = { 0 };
	struct bisection found = { 0 };

	if (!args->word_count)
		return fail(-EUSAGE,
			    "'cowl bisect' needs a command that fails now, as in 'cowl bisect -- make test'");

	int r = workspace_open(args, &workspace)
			?: bisect(workspace.store, args->words, args_has(args, "quiet"), &found);
	if (r < 0)
		return r;
	if (found.verdict == BISECT_PASSES_NOW)
		return fail(-ENOENT,
			    "the command passes in the session as it is now, so there is nothing to find");
	if (found.verdict == BISECT_NEVER_PASSES) {
		r = fail(-ENOENT,
			 "the command fails at the start of the session already, and after every turn");
		if (found.status == EXIT_NOT_FOUND)
			hint("its status says that a program was not found; a shell's line needs \"sh -c "
			     "'LINE'\"");
		return r;
	}
	return journal_each(workspace.store, &(struct journal_query){ found.bad - 1, found.bad }, report,
			    &(struct finding){ &workspace, &found, args_has(args, "json") });
}

const struct verb bisect_verb = {
	.name = "bisect",
	.words = "[--] COMMAND...",
	.summary = "Find the turn, and the command in it, after which COMMAND began to fail",
	.options =
		(const struct option_spec[]){
			{ "quiet", 'q', NULL, "Show neither the tries nor the command's output" },
			OPTION_JSON,
			{ 0 },
		},
	.takes_command = true,
	.run = run_bisect,
};
