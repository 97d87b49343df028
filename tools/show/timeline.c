#include "tools/show/timeline.h"

#include "tools/show/describe.h"

#define OPS_BUT_READS ((OP_BIT(OP_UNKNOWN) - 1) & ~OP_BIT(OP_READ))

struct building {
	struct timeline *timeline;
	const struct project *project;
	/* By command, and last for the unknown one: its latest step's index plus 1, and whether that is over.
	 */
	struct progress_of_command {
		size_t step;
		bool over;
	} * commands;
	/* Steps before this one are over, since a verb came after them. */
	size_t first_open;
};

struct walk {
	const struct project *project;
	const struct step *step;
	size_t room;
	size_t visited;
	void (*visit)(const struct journal_entry *entry, void *context);
	void *context;
};

static struct progress_of_command *progress_of(struct building *building, const struct command *command)
{
	const struct commands *commands = &building->timeline->commands;

	return &building->commands[command ? (size_t)(command - commands->items) : commands->count];
}

static void push_step(struct building *building, const struct command *command,
		      const struct journal_entry *entry)
{
	struct timeline *timeline = building->timeline;
	const struct command *parent = command ? command_parent(&timeline->commands, command) : NULL;
	int depth = parent ? timeline->steps[progress_of(building, parent)->step - 1].depth + 1 : 0;

	*array_push(timeline->steps, timeline->count) =
		(struct step){ command ? command->id : 0, entry->seq, entry->seq, entry->time,
			       .depth = depth };
	*progress_of(building, command) = (struct progress_of_command){ timeline->count };
}

/* Commands that run side by side keep one step each. An agent gets a new one after each command it starts. */
static void start_step(struct building *building, const struct command *command,
		       const struct journal_entry *entry)
{
	const struct commands *commands = &building->timeline->commands;
	auto_free const struct command **unseen = NULL;
	size_t count = 0;

	for (const struct command *up = command; up && (up = command_parent(commands, up));)
		if (!progress_of(building, up)->step)
			*array_push(unseen, count) = up;
	while (count--)
		push_step(building, unseen[count], entry);
	push_step(building, command, entry);
	for (const struct command *up = command; up && (up = command_parent(commands, up));)
		progress_of(building, up)->over = true;
}

static void add_verb(struct building *building, const struct journal_entry *entry)
{
	struct timeline *timeline = building->timeline;
	auto_free char *subject = entry_subject(building->project, entry);

	*array_push(timeline->steps, timeline->count) =
		(struct step){ 0,
			       entry->seq,
			       entry->seq,
			       entry->time,
			       xformat("%s %s", op_name(entry->op), subject),
			       entry->op == OP_CHECKPOINT };
	building->first_open = timeline->count;
}

static int add_entry(const struct journal_entry *entry, void *context)
{
	struct building *building = context;
	const struct command *command = commands_find(&building->timeline->commands, entry->command);
	const struct progress_of_command *progress = progress_of(building, command);

	if (entry->op >= OP_CHECKPOINT) {
		add_verb(building, entry);
		return 0;
	}
	if (progress->over || progress->step <= building->first_open)
		start_step(building, command, entry);

	struct step *step = &building->timeline->steps[progress->step - 1];
	step->last = entry->seq;
	step->changes += entry->op < OP_READ;
	step->connections += entry->op == OP_CONNECT;
	step->refusals += entry->op == OP_DENIED;
	return 0;
}

int timeline_load(struct timeline *timeline, struct store *store, int64_t until)
{
	const struct journal_query query = { 0, until, OPS_BUT_READS };
	struct building building = { timeline, store_session(store)->project };

	timeline_free(timeline);

	int r = commands_load(store, &timeline->commands);
	if (r < 0)
		return r;
	building.commands = xalloc((timeline->commands.count + 1) * sizeof(*building.commands));
	r = journal_each(store, &query, add_entry, &building);
	free(building.commands);
	return r;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->count; i++)
		free(timeline->steps[i].label);
	free(timeline->steps);
	commands_free(&timeline->commands);
	*timeline = (struct timeline){ 0 };
}

char *step_title(const struct timeline *timeline, const struct step *step, size_t limit)
{
	if (step->label)
		return xstrdup(step->label);
	return command_text(commands_find(&timeline->commands, step->command), limit);
}

static bool is_gits_own(const struct project *project, const struct journal_entry *entry)
{
	return entry->op < OP_READ && entry->path && project_area(project, entry->path) == AREA_GIT &&
	       !strstr(entry->path, "/hooks/") && !has_suffix(entry->path, "/config");
}

static int walk_entry(const struct journal_entry *entry, void *context)
{
	struct walk *walk = context;

	if (entry->command != walk->step->command || is_gits_own(walk->project, entry))
		return 0;
	if (!walk->room)
		return 1;
	walk->visit(entry, walk->context);
	walk->room--;
	walk->visited++;
	return 0;
}

int step_each_entry(struct store *store, const struct step *step, size_t limit,
		    void (*visit)(const struct journal_entry *entry, void *context), void *context,
		    struct phrase *ret_rest)
{
	struct journal_query query = { step->first, step->last + 1, OP_BIT(OP_CONNECT) | OP_BIT(OP_DENIED) };
	struct walk walk = { store_session(store)->project, step, limit, 0, visit, context };
	size_t total = step->changes + step->connections + step->refusals;
	int r = 0;

	/* These come first, so that no number of writes can crowd them out. */
	if (step->connections || step->refusals)
		r = journal_each(store, &query, walk_entry, &walk);
	query.ops = OPS_THAT_CHANGE_FILES;
	walk.room = limit;
	if (r >= 0 && step->changes)
		r = journal_each(store, &query, walk_entry, &walk);
	*ret_rest = (struct phrase){ 0 };
	if (total > walk.visited)
		snprintf(ret_rest->text, sizeof(ret_rest->text), "%.30s %s",
			 count_text(total - walk.visited).text,
			 total > limit ? "more; 'cowl log' has all" : "in git's own files");
	return r < 0 ? r : 0;
}
