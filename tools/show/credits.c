/* Hooks tell when a tool call begins and ends, but not which process carries it out, and calls overlap. So a
 * change goes to the first of these:
 *
 *   1. The call that started its command or an ancestor, even if that call has ended. It is found by the text
 *      of the command, or else by the time at which the process started.
 *   2. A call under way that names its path. This is how the agent's own process edits.
 *   3. For the project: the latest call under way that names no path, or the only call. */
#include "tools/show/credits.h"

#include <inttypes.h>

#include "lib/base/json_values.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/store/command_line.h"
#include "tools/show/describe.h"

/* How many of the latest calls are tried. */
#define CALLS_TRIED 64
#define NO_STARTER 1

int credits_load(struct store *store, struct credits *credits)
{
	credits_free(credits);
	credits->project = store_session(store)->project;
	return turns_load(store, &credits->turns) ?: tool_calls_load(store, &credits->calls);
}

void credits_free(struct credits *credits)
{
	turns_free(&credits->turns);
	tool_calls_free(&credits->calls);
	free(credits->starters);
	*credits = (struct credits){ 0 };
}

static int compare_time(const void *time, const void *call)
{
	return compare_numbers(time, &((const struct tool_call *)call)->time);
}

static int compare_point(const void *point, const void *call)
{
	return compare_numbers(point, &((const struct tool_call *)call)->from);
}

/* The calls before this index began before @key. */
static size_t calls_before(const struct tool_calls *calls, int64_t key,
			   int (*compare)(const void *, const void *))
{
	return search_place(&key, calls->items, calls->count, sizeof(*calls->items), compare);
}

static bool is_same_script(const char *given, const char *run)
{
	static const char spaces[] = " \t\r\n";

	given += strspn(given, spaces);
	run += strspn(run, spaces);
	while (*given && *given == *run) {
		given++;
		run++;
	}
	return !run[strspn(run, spaces)] ? !given[strspn(given, spaces)] : streq(given, "...");
}

static size_t count_shared_words(const struct tool_call *call, const struct command *command)
{
	size_t count = 0;

	strings_foreach(word, &command->argv)
		count += strstr(call->command, path_name(*word)) != NULL;
	return count;
}

/* Gives the call that @command is by its text or, if that is none, sets @ret_by_time. */
static const struct tool_call *match_command(const struct tool_calls *calls, const struct command *command,
					     const struct tool_call **ret_by_time)
{
	/* The agent itself may start within a tick before its first call. */
	const int64_t latest_start = command->time + (command->parent ? CLOCK_TICK_NS : 0);
	const size_t end = calls_before(calls, latest_start, compare_time);
	const struct strings *words = &command->argv;
	const bool has_script = words->count > 2 && (command->is_script || streq(words->items[1], "-c"));
	auto_free char *text = has_script ? xstrdup(words->items[words->count - 1]) : words_text(words, 0);
	const struct tool_call *ended = NULL;
	size_t best = 0;

	for (size_t i = end; i > 0 && end - i < CALLS_TRIED; i--) {
		const struct tool_call *call = &calls->items[i - 1];
		const bool was_under_way = !call->end_time || call->end_time >= command->time;

		if (!call->command)
			continue;
		if (is_same_script(call->command, text)) {
			if (was_under_way)
				return call;
			ended = ended ?: call;
		}

		const size_t score = was_under_way ? 1 + count_shared_words(call, command) : 0;
		if (score > best) {
			best = score;
			*ret_by_time = call;
		}
	}
	/* A job in the background can start after its call. */
	return best ? NULL : ended;
}

static uint32_t find_starter(const struct credits *credits, const struct commands *commands,
			     const struct command *command)
{
	const struct command *parent = commands_find(commands, command->parent);
	const uint32_t inherited = parent ? credits->starters[parent - commands->items] : NO_STARTER;
	const struct tool_call *by_time = NULL;

	if (inherited != NO_STARTER)
		return inherited;

	const struct tool_call *call = match_command(&credits->calls, command, &by_time) ?: by_time;
	return call ? (uint32_t)(call - credits->calls.items) + 2 : NO_STARTER;
}

/* A parent comes before its children, so going through them in order needs no recursion. */
static const struct tool_call *starter_of(struct credits *credits, const struct commands *commands,
					  int64_t id)
{
	const struct command *command = commands_find(commands, id);

	if (!command)
		return NULL;

	const size_t index = command - commands->items;
	while (credits->starter_count <= index) {
		const uint32_t starter =
			find_starter(credits, commands, &commands->items[credits->starter_count]);

		*array_push(credits->starters, credits->starter_count) = starter;
	}
	return credits->starters[index] == NO_STARTER ? NULL
						      : &credits->calls.items[credits->starters[index] - 2];
}

/* Also the folders that are made for it, and a temporary file beside it such as "a.c.tmp.12". */
static bool names_path(const struct tool_call *call, const struct journal_entry *entry)
{
	const char *rest = after_prefix(entry->path, call->path);

	if (rest)
		return !*rest || after_prefix(rest, ".tmp");
	return entry->op == OP_MKDIR && path_below(call->path, entry->path);
}

static const struct tool_call *call_under_way(const struct credits *credits,
					      const struct journal_entry *entry)
{
	const size_t end = calls_before(&credits->calls, entry->seq + 1, compare_point);
	const struct tool_call *without_path = NULL;
	const struct tool_call *any = NULL;
	size_t count = 0;

	for (size_t i = end; i > 0 && end - i < CALLS_TRIED; i--) {
		const struct tool_call *call = &credits->calls.items[i - 1];

		if (call->to <= entry->seq)
			continue;
		if (call->path && names_path(call, entry))
			return call;
		if (!call->path && (!without_path || (without_path->command && !call->command)))
			without_path = call;
		any = call;
		count++;
	}
	if (project_area(credits->project, entry->path) != AREA_PROJECT)
		return NULL;
	return without_path ?: count == 1 ? any : NULL;
}

struct credit credit_find(struct credits *credits, const struct commands *commands,
			  const struct journal_entry *entry)
{
	struct credit credit = { turns_find(&credits->turns, entry->seq) };

	/* What the user does meanwhile is no part of a turn. */
	if (!entry->command)
		return OP_BIT(entry->op) & OPS_THAT_CHANGE_FILES || entry->rule ? credit
										: (struct credit){ 0 };
	if (credits->calls.count)
		credit.call = starter_of(credits, commands, entry->command);
	if (!credit.call && entry->path)
		credit.call = call_under_way(credits, entry);
	return credit;
}

char *credit_text(struct credit credit, size_t limit)
{
	auto_buf struct buf command = { 0 };
	struct buf text = { 0 };

	if (credit.turn)
		buf_printf(&text, "turn %" PRId64, credit.turn->number);
	if (credit.call)
		buf_printf(&text, "%s%s", credit.turn ? ", " : "", credit.call->tool);
	if (credit.call && credit.call->command) {
		buf_puts(&command, credit.call->command);
		text_shorten(&command, limit);
		buf_printf(&text, ": %s", buf_text(&command));
	}
	return buf_take(&text);
}

void credit_print(struct credit credit)
{
	auto_free char *text = credit_text(credit, SHORT_COMMAND);

	if (*text)
		paint(stdout, TINT_DIM, "  (%s)", text);
}

void credit_add_json(struct credit credit, json_t *object)
{
	json_object_set_new(object, "turn", json_id_or_null(credit.turn ? credit.turn->number : 0));
	json_object_set_new(object, "tool", json_text_or_null(credit.call ? credit.call->tool : NULL));
	json_object_set_new(object, "tool_command",
			    json_text_or_null(credit.call ? credit.call->command : NULL));
}
