#include "fs/tree/runs.h"

#include "lib/base/clock.h"
#include "lib/policy/mask.h"
#include "lib/store/command_line.h"
#include "lib/store/shell_wrappers.h"

struct jail_run {
	uint32_t id;
	int64_t point;
	int64_t time;
	struct strings words;
	bool has_asked;
};

uint32_t runs_add(struct runs *runs, struct strings *words, int64_t point)
{
	*array_push(runs->items, runs->count) =
		(struct jail_run){ ++runs->latest_id, point, clock_ns(CLOCK_REALTIME), *words };
	*words = (struct strings){ 0 };
	runs->waiting++;
	return runs->latest_id;
}

static struct jail_run *find_run(const struct runs *runs, uint32_t id)
{
	for (size_t i = 0; i < runs->count; i++)
		if (runs->items[i].id == id)
			return &runs->items[i];
	return NULL;
}

bool runs_remove(struct runs *runs, uint32_t id)
{
	struct jail_run *run = find_run(runs, id);

	if (!run)
		return false;
	runs->waiting -= !run->has_asked;
	strings_free(&run->words);
	memmove(run, run + 1, (runs->items + --runs->count - run) * sizeof(*run));
	if (runs->turn_holder != id)
		return false;

	/* It ended the turn of any other, whose further changes need a new one. */
	for (size_t i = 0; i < runs->count; i++)
		runs->items[i].has_asked = false;
	runs->waiting = runs->count;
	return true;
}

/* A command that is not known counts as the oldest run's. */
static uint32_t run_of(const struct runs *runs, int64_t command)
{
	if (command >= runs->first_command && command - runs->first_command < (int64_t)runs->command_count)
		return runs->of_command[command - runs->first_command];
	return runs->count ? runs->items[0].id : 0;
}

/* A run is announced just before its first command starts, but that time is only known to a clock tick. */
static uint32_t run_at(const struct runs *runs, int64_t started)
{
	size_t i = runs->count;

	while (i > 1 && runs->items[i - 1].time > started + CLOCK_TICK_NS)
		i--;
	return i ? runs->items[i - 1].id : 0;
}

void runs_note_command(struct runs *runs, const struct command *command)
{
	const uint32_t id = command->parent ? run_of(runs, command->parent) : run_at(runs, command->time);

	if (!runs->command_count)
		runs->first_command = command->id;
	*array_push(runs->of_command, runs->command_count) = id;
}

bool runs_note_entry(struct runs *runs, const struct project *project, const struct journal_entry *entry,
		     struct run_event *ret)
{
	if (!runs->waiting || !(OP_BIT(entry->op) & OPS_THAT_CHANGE_FILES) || entry->rule)
		return false;

	struct jail_run *run = find_run(runs, run_of(runs, entry->command));
	if (!run || run->has_asked || !journal_entry_in_project(entry, project))
		return false;
	run->has_asked = true;
	runs->waiting--;
	runs->turn_holder = run->id;

	shell_unwrap(&run->words);
	mask_words(&run->words);
	*ret = (struct run_event){ RUN_CHANGED_PROJECT, entry->seq, .in_company = runs->count > 1 };
	ret->turn = (struct turn){ .from = run->point,
				   .time = run->time,
				   .prompt = words_text(&run->words, TURN_TEXT_KEPT) };
	return true;
}

void runs_free(struct runs *runs)
{
	while (runs->count)
		strings_free(&runs->items[--runs->count].words);
	free(runs->items);
	free(runs->of_command);
}
