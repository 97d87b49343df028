/* cowl log: the journal, or the tree of commands. */
#include <poll.h>

#include "lib/base/error.h"
#include "tools/show/credits.h"
#include "tools/show/describe.h"
#include "tools/show/path_history.h"
#include "tools/verbs/show.h"
#include "tools/verbs/verbs.h"

#define FOLLOW_INTERVAL_MS 100
#define COMMAND_HEADING_LIMIT 160
#define DEEPEST_INDENT 24

struct log {
	struct workspace workspace;
	struct path_history path_history;
	struct commands commands;
	struct credits credits;
	struct journal_query query;
	bool json;
	/* With --net but not --denied, refusals of paths are left out. */
	bool only_denied_hosts;
	/* The command under whose heading entries are being printed, or -1. */
	int64_t heading;
	/* Its turn's number and its tool call's time, which outlast a new load of the credits. */
	int64_t heading_turn;
	int64_t heading_call;
	size_t commands_printed;
	/* For --commands with paths or filters, the commands to print; else NULL. */
	bool *involved;
};

static void log_free(struct log *log)
{
	free(log->involved);
	credits_free(&log->credits);
	commands_free(&log->commands);
	path_history_free(&log->path_history);
	workspace_close(&log->workspace);
}

static bool is_wanted(struct log *log, const struct journal_entry *entry)
{
	if (entry->op == OP_DENIED && log->only_denied_hosts && !entry->host)
		return false;
	return path_history_concerns(&log->path_history, entry);
}

/* For an entry without a command. A read with a detail is that of a folder that was read ahead. */
static bool is_by_cowl(const struct journal_entry *entry)
{
	return entry->op >= OP_CHECKPOINT || (entry->op == OP_READ && entry->detail);
}

static bool needs_heading(struct log *log, const struct journal_entry *entry, struct credit credit)
{
	const int64_t heading = entry->command ? entry->command : -is_by_cowl(entry) - 1;
	const int64_t turn = credit.turn ? credit.turn->number : 0;
	const int64_t call = credit.call ? credit.call->time : 0;
	const bool is_new = heading != log->heading || turn != log->heading_turn || call != log->heading_call;

	log->heading = heading;
	log->heading_turn = turn;
	log->heading_call = call;
	return is_new;
}

static void print_heading(struct log *log, const struct journal_entry *entry, struct credit credit)
{
	struct command copy = { 0 };
	auto_free char *text =
		command_text(entry_command(&log->commands, entry, &copy), COMMAND_HEADING_LIMIT);

	strings_free(&copy.argv);
	if (entry->command) {
		paint(stdout, TINT_CYAN, "#%jd ", (intmax_t)entry->command);
		paint(stdout, TINT_BOLD, "%s", text);
	} else {
		paint(stdout, TINT_BOLD, "%s", is_by_cowl(entry) ? "(cowl)" : text);
	}
	credit_print(credit);
	putchar('\n');
}

static int print_entry(const struct journal_entry *entry, void *context)
{
	struct log *log = context;

	log->query.since = entry->seq + 1;
	if (!is_wanted(log, entry))
		return 0;
	if (entry->command && !commands_find(&log->commands, entry->command))
		(void)commands_load(log->workspace.store, &log->commands);

	struct credit credit = credit_find(&log->credits, &log->commands, entry);
	/* As with the command, the addresses in it may hold keys. */
	if (entry->host)
		credit.call = NULL;
	if (log->json) {
		auto_json json_t *object = entry_json(&log->workspace.project, &log->commands, entry);

		credit_add_json(credit, object);
		json_print_line(stdout, object);
		return 0;
	}

	if (needs_heading(log, entry, credit))
		print_heading(log, entry, credit);

	auto_free char *text = entry_subject(&log->workspace.project, entry);
	paint(stdout, TINT_DIM, "%7jd  %s  ", (intmax_t)entry->seq, time_text(entry->time).text);
	paint(stdout, entry_tint(entry), "%-10s", op_name(entry->op));
	paint_line(stdout, TINT_PLAIN, " %s", text);
	return 0;
}

static void print_command(const struct log *log, const struct command *command, size_t depth)
{
	if (log->involved && !log->involved[command - log->commands.items])
		return;
	if (log->json) {
		json_print_new(command_json(command));
		return;
	}

	auto_free char *text = command_text(command, 0);
	paint(stdout, TINT_CYAN, "%7jd  ", (intmax_t)command->id);
	paint(stdout, TINT_DIM, "%s  ", time_text(command->time).text);
	paint_line(stdout, TINT_PLAIN, "%*s%s", 2 * (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT),
		   "", text);
}

static int note_involved(const struct journal_entry *entry, void *context)
{
	struct log *log = context;
	const struct command *command = commands_find(&log->commands, entry->command);

	if (!is_wanted(log, entry))
		return 0;
	for (; command && !log->involved[command - log->commands.items];
	     command = command_parent(&log->commands, command))
		log->involved[command - log->commands.items] = true;
	return 0;
}

/* The first call prints a tree. Later ones add the commands that have started since. */
static int print_commands(struct log *log, bool filtered)
{
	size_t count = log->commands.count;

	if (filtered) {
		free(log->involved);
		log->involved = xalloc(count + 1);

		int r = journal_each(log->workspace.store, &log->query, note_involved, log);
		if (r < 0)
			return r;
	}

	auto_free struct command_place *places = commands_as_tree(&log->commands);
	for (size_t i = 0; i < count; i++)
		if (places[i].index >= log->commands_printed)
			print_command(log, &log->commands.items[places[i].index], places[i].depth);
	log->commands_printed = count;
	return 0;
}

static int limit_to_turn(const struct args *args, struct log *log)
{
	auto_turn struct turn turn = { 0 };

	if (args_has(args, "since"))
		return fail(-EUSAGE, "a turn has its own start, so --turn takes no --since");

	int r = show_find_turn(args, &log->workspace, &turn);
	log->query.since = turn.from;
	log->query.until = turn.open ? 0 : turn.to;
	return r;
}

static int read_filters(const struct args *args, struct log *log)
{
	const char *since = args_value(args, "since");
	uint32_t ops = 0;

	if (args_has(args, "reads"))
		ops |= OP_BIT(OP_READ);
	if (args_has(args, "denied"))
		ops |= OP_BIT(OP_DENIED);
	if (args_has(args, "net"))
		ops |= OP_BIT(OP_CONNECT) | OP_BIT(OP_REQUEST) | OP_BIT(OP_DENIED);
	log->query.ops = ops ? ops : (OP_BIT(OP_UNKNOWN + 1) - 1) & ~OP_BIT(OP_READ);
	log->only_denied_hosts = args_has(args, "net") && !args_has(args, "denied");

	int r = pathspec_parse(&log->workspace.project, args->words, &log->path_history.spec);
	if (r >= 0 && args_has(args, "turn"))
		r = limit_to_turn(args, log);
	if (r >= 0 && since)
		r = journal_find_point(log->workspace.store, since, &log->query.since);
	if (r >= 0 && args->word_count && args_has(args, "follow"))
		r = path_history_trace(&log->path_history, log->workspace.store);
	return r;
}

static int print_news(const struct args *args, struct log *log)
{
	bool filtered = args->word_count || args_has(args, "reads") || args_has(args, "denied") ||
			args_has(args, "net") || args_has(args, "since") || args_has(args, "turn");

	int r = commands_load(log->workspace.store, &log->commands);
	if (r < 0)
		return r;
	if (args_has(args, "commands"))
		return print_commands(log, filtered);
	return credits_load(log->workspace.store, &log->credits)
		       ?: journal_each(log->workspace.store, &log->query, print_entry, log);
}

/* Returns false once nobody reads the output any more. */
static bool wait_a_moment(void)
{
	struct pollfd output = { STDOUT_FILENO };

	return fflush(stdout) == 0 && poll(&output, 1, FOLLOW_INTERVAL_MS) <= 0;
}

static int run_log(const struct args *args)
{
	auto_with(log_free) struct log log = { .json = args_has(args, "json") };

	int r = show_open(args, &log.workspace);
	if (r < 0 || !log.workspace.session)
		return r;
	r = store_now(log.workspace.store, &log.workspace.point);
	if (r >= 0)
		r = read_filters(args, &log);
	if (r < 0)
		return r;

	show_paged(args);
	for (;;) {
		bool more_may_come = args_has(args, "follow") && !log.query.until &&
				     session_is_running(log.workspace.session);

		r = print_news(args, &log);
		if (r < 0 || !more_may_come || !wait_a_moment())
			return r;
	}
}

const struct verb log_verb = {
	.name = "log",
	.words = "[PATH...]",
	.summary = "Show the journal: every change, connection and refusal, with its command",
	.options =
		(const struct option_spec[]){
			{ "commands", 0, NULL, "Show the tree of commands" },
			{ "denied", 0, NULL, "Show what was refused" },
			{ "net", 0, NULL, "Show connections, made or refused" },
			{ "reads", 0, NULL, "Show the files that were read" },
			OPTION_TURN,
			{ "since", 0, "POINT", "Start at this point" },
			{ "follow", 'f', NULL, "Go on until the session stops; trace PATH through renames" },
			OPTION_JSON,
			OPTION_COLOR,
			OPTION_NO_PAGER,
			{ 0 },
		},
	.run = run_log,
};
