/* cowl blame: the commands that changed a path, each with those that started it. */
#include "lib/base/error.h"
#include "tools/show/credits.h"
#include "tools/show/describe.h"
#include "tools/show/path_history.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

#define COMMAND_LIMIT 200

/* One command's entries, with no other's between them. */
struct contribution {
	int64_t command;
	int64_t seq;
	int64_t time;
	int64_t bytes;
	uint32_t ops;
	struct credit credit;
};

struct blame {
	struct workspace workspace;
	struct path_history path_history;
	struct commands commands;
	struct credits credits;
	/* The file's node, which its other hard links share; or 0. */
	int64_t node;
	struct contribution *contributions;
	size_t count;
};

static void blame_free(struct blame *blame)
{
	free(blame->contributions);
	credits_free(&blame->credits);
	commands_free(&blame->commands);
	path_history_free(&blame->path_history);
	workspace_close(&blame->workspace);
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	struct blame *blame = context;
	struct contribution *contribution = blame->count ? &blame->contributions[blame->count - 1] : NULL;

	if (!(blame->node && entry->node == blame->node) &&
	    !path_history_concerns(&blame->path_history, entry))
		return 0;

	const struct credit credit = credit_find(&blame->credits, &blame->commands, entry);
	if (!contribution || contribution->command != entry->command ||
	    !credit_equal(contribution->credit, credit)) {
		contribution = array_push(blame->contributions, blame->count);
		*contribution =
			(struct contribution){ entry->command, entry->seq, entry->time, .credit = credit };
	}
	contribution->ops |= OP_BIT(entry->op);
	if (__builtin_add_overflow(contribution->bytes, entry->bytes, &contribution->bytes))
		contribution->bytes = INT64_MAX;
	return 0;
}

static int find_contributions(struct blame *blame)
{
	struct journal_query query = { .ops = OPS_THAT_CHANGE_FILES | OP_BIT(OP_ROLLBACK) |
					      OP_BIT(OP_DISCARD) };
	struct workspace *workspace = &blame->workspace;
	const struct record *record;

	int r = workspace_look(workspace);
	if (r < 0)
		return r;
	if (view_stat(workspace->view, blame->path_history.spec.items[0].path, &record) >= 0 &&
	    S_ISREG(record->mode))
		blame->node = record->id;
	r = path_history_trace(&blame->path_history, workspace->store);
	if (r >= 0)
		r = commands_load(workspace->store, &blame->commands)
			    ?: credits_load(workspace->store, &blame->credits);
	query.until = workspace->point;
	return r < 0 ? r : journal_each(workspace->store, &query, note_entry, blame);
}

static void print_contribution(const struct blame *blame, const struct contribution *contribution)
{
	const struct command *command = commands_find(&blame->commands, contribution->command);
	auto_free char *text = command_text(command, COMMAND_LIMIT);

	if (command)
		paint(stdout, TINT_CYAN, "#%jd ", (intmax_t)command->id);
	paint(stdout, TINT_BOLD, "%s", contribution->ops & OPS_THAT_CHANGE_FILES ? text : "(cowl)");
	credit_print(contribution->credit);
	fputs("\n   ", stdout);
	for (enum op op = 0; op < OP_UNKNOWN; op++)
		if (contribution->ops & OP_BIT(op))
			paint(stdout, TINT_YELLOW, " %s", op_name(op));
	if (contribution->bytes)
		printf("  %s", size_text(contribution->bytes).text);
	paint_line(stdout, TINT_DIM, "  at %s, entry %jd", time_text(contribution->time).text,
		   (intmax_t)contribution->seq);

	while (command && (command = command_parent(&blame->commands, command))) {
		auto_free char *ancestor = command_text(command, COMMAND_LIMIT);

		/* A subshell has its parent's words. */
		if (streq(ancestor, text))
			continue;
		paint(stdout, TINT_DIM, "    from ");
		paint(stdout, TINT_CYAN, "#%jd ", (intmax_t)command->id);
		paint_line(stdout, TINT_PLAIN, "%s", ancestor);
	}
}

static json_t *contribution_json(const struct blame *blame, const struct contribution *contribution)
{
	const struct command *command = commands_find(&blame->commands, contribution->command);
	json_t *ancestors = json_array();
	json_t *ops = json_array();

	for (enum op op = 0; op < OP_UNKNOWN; op++)
		if (contribution->ops & OP_BIT(op))
			json_array_append_new(ops, json_string(op_name(op)));
	for (const struct command *up = command; up && (up = command_parent(&blame->commands, up));)
		json_array_append_new(ancestors, command_json(up));

	json_t *object =
		json_pack("{sIsososIsososo}", "seq", (json_int_t)contribution->seq, "time",
			  time_json(contribution->time), "ops", ops, "bytes", (json_int_t)contribution->bytes,
			  "command_id", command ? json_integer(command->id) : json_null(), "command",
			  argv_json(command), "ancestors", ancestors);
	credit_add_json(contribution->credit, object);
	return object;
}

static int run_blame(const struct args *args)
{
	auto_with(blame_free) struct blame blame = { 0 };

	if (args->word_count != 1)
		return fail(-EUSAGE, "blame takes one path");

	int r = colour_choose(args_value(args, "color"));
	if (r >= 0)
		r = workspace_open(args, &blame.workspace);
	if (r >= 0)
		r = pathspec_parse(&blame.workspace.project, args->words, &blame.path_history.spec);
	if (r >= 0 && args_has(args, "lines"))
		return blame_lines(args, &blame.workspace, blame.path_history.spec.items[0].path);
	if (r >= 0)
		r = find_contributions(&blame);
	if (r < 0)
		return r;
	if (!blame.count)
		notice("no command of session '%s' changed '%s'", blame.workspace.session->name,
		       args->words[0]);
	else
		show_paged(args);

	for (size_t i = 0; i < blame.count; i++)
		if (args_has(args, "json"))
			json_print_new(contribution_json(&blame, &blame.contributions[i]));
		else
			print_contribution(&blame, &blame.contributions[i]);
	return 0;
}

const struct verb blame_verb = {
	.name = "blame",
	.words = "PATH",
	.summary = "Show which turns and commands changed a path",
	.options =
		(const struct option_spec[]){
			{ "lines", 0, NULL, "Show each line with the turn and the command that wrote it" },
			OPTION_JSON,
			OPTION_COLOR,
			OPTION_NO_PAGER,
			{ 0 } },
	.run = run_blame,
};
