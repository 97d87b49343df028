#include "tools/history/bisect.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/rewrites.h"
#include "tools/changes/trial.h"
#include "tools/ui/terminal.h"

struct bisector {
	struct store *store;
	char *const *words;
	bool is_quiet;
	struct bisection result;
	struct turns turns;
	struct rewrites rewrites;
	/* These are sorted. The start, and the point after each change. No other point shows anything else.
	 */
	struct points states;
	struct points command_ends;
	/* The point after each rollback, discard or the like. */
	struct points edit_ends;
	int64_t latest_command;
};

static void bisector_free(struct bisector *bisector)
{
	turns_free(&bisector->turns);
	rewrites_free(&bisector->rewrites);
	points_free(&bisector->states);
	points_free(&bisector->command_ends);
	points_free(&bisector->edit_ends);
}

static int note_change(const struct journal_entry *entry, void *context)
{
	struct bisector *bisector = context;

	if (!entry->command || entry->command != bisector->latest_command)
		*array_push(bisector->command_ends.items, bisector->command_ends.count) = entry->seq;
	if (OP_BIT(entry->op) & OPS_THAT_EDIT)
		*array_push(bisector->edit_ends.items, bisector->edit_ends.count) = entry->seq + 1;
	bisector->latest_command = entry->command;
	*array_push(bisector->states.items, bisector->states.count) = entry->seq + 1;
	return 0;
}

/* History may have no other copy of what such a folder holds, so it is better left where it is now. */
static bool came_with_folder(const struct record *record, const char *path)
{
	if (!record->mode || streq(record->origin ?: path, path))
		return false;

	auto_free char *folder = path_parent(record->origin);
	return S_ISDIR(record->mode) || access(folder, F_OK) < 0;
}

/* The session follows the host at a path that it changed only later, and an apply has put that there. */
static int hide_applied(const char *path, const struct difference *before, const struct difference *after,
			void *context)
{
	struct trial *trial = context;
	const struct record *shown = NULL;

	if (!before || project_area(trial->copy.session->project, path) == AREA_GIT ||
	    came_with_folder(before->after, path))
		return 0;

	struct view *view = NULL;
	int r = edit_view(trial->edit, &view) ?: view_stat(view, path, &shown);
	if (r != 0 || shown->id || view_base(view, path))
		return r;
	r = edit_put(trial->edit, path, before->before);
	if (r != -ESTALE && r != -ENODATA && r != -ENOENT)
		return r;
	error_clear();
	trial->pruned++;
	return 0;
}

static int hide_later_applies(const struct bisector *bisector, int64_t point, struct trial *trial)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < bisector->rewrites.count; i++) {
		const struct rewrite *rewrite = &bisector->rewrites.items[i];
		auto_rewrite_sides struct rewrite_sides sides = { 0 };

		if (rewrite->op == OP_APPLY && rewrite->seq >= point)
			r = rewrite_sides_open(bisector->store, rewrite, &sides)
				    ?: rewritten_each(&sides, hide_applied, trial);
	}
	return r;
}

/* Where the session lacks the current folder, the command counts as failing. */
static int run_command(const struct bisector *bisector, struct trial *trial)
{
	auto_free char *folder = realpath(".", NULL);
	const struct record *there = NULL;
	int r = folder ? edit_stat(trial->edit, folder, &there) : 0;

	if (r < 0 || (there && !S_ISDIR(there->mode)))
		return r ?: EXIT_FAILED;
	return trial_run(trial, bisector->words, NULL, bisector->is_quiet);
}

/* Returns whether the command passes at @point, or -errno. */
static int try_point(struct bisector *bisector, int64_t point)
{
	const struct turn *turn = turns_find(&bisector->turns, point - 1);
	auto_trial struct trial trial = { 0 };
	int r = trial_begin(bisector->store, point, &trial) ?: hide_later_applies(bisector, point, &trial);

	if (r == 0 && trial.pruned)
		notice("warning: at point %" PRId64
		       ", %s could not go back: history no longer holds that version",
		       point, counted(trial.pruned, "file").text);
	r = r ?: run_command(bisector, &trial);
	if (r < 0)
		return r;
	if (r == EXIT_RUN_FAILED)
		return fail(-ECANCELED,
			    "the command could not be run at point %" PRId64 ": its status was %d", point, r);

	auto_free char *place = turn ? xformat(" (turn %" PRId64 ")", turn->number)
				     : xstrdup(point == POINT_START ? " (the start)" : "");
	if (!bisector->is_quiet)
		notice("it %s at point %" PRId64 "%s", r ? "fails" : "passes", point, place);
	if (!bisector->result.runs++)
		bisector->result.status = r;
	*(r ? &bisector->result.bad : &bisector->result.good) = point;
	return r == 0;
}

/* Adds the earliest point that shows the same as @point, if it is still in question. */
static void add_candidate(const struct bisector *bisector, int64_t point, struct points *out)
{
	const struct points *states = &bisector->states;
	const size_t after =
		search_place(&point, states->items, states->count, sizeof(point), compare_numbers);
	const int64_t state = after < states->count && states->items[after] == point
				      ? point
				      : states->items[after ? after - 1 : 0];

	if (state > POINT_START && state > bisector->result.good && state < bisector->result.bad)
		*array_push(out->items, out->count) = state;
}

static void sort_unique(struct points *points)
{
	size_t kept = 0;

	sort_in_order(points->items, points->count, compare_numbers);
	for (size_t i = 0; i < points->count; i++)
		if (!kept || points->items[kept - 1] != points->items[i])
			points->items[kept++] = points->items[i];
	points->count = kept;
}

static int halve(struct bisector *bisector, struct points *candidates)
{
	sort_unique(candidates);
	for (size_t low = 0, high = candidates->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		int r = try_point(bisector, candidates->items[middle]);

		if (r < 0)
			return r;
		low = r ? middle + 1 : low;
		high = r ? high : middle;
	}
	return 0;
}

/* A test that the session wrote fails at the start too. Then only going back one by one finds its last pass.
 */
static int go_back(struct bisector *bisector, struct points *candidates)
{
	int r = 0;

	sort_unique(candidates);
	for (size_t i = candidates->count; r == 0 && i-- > 0;)
		r = try_point(bisector, candidates->items[i]);
	return r < 0 ? r : 0;
}

static int search_among(struct bisector *bisector, const struct points *points)
{
	auto_points struct points candidates = { 0 };

	for (size_t i = 0; i < points->count; i++)
		add_candidate(bisector, points->items[i], &candidates);
	return halve(bisector, &candidates);
}

static int search_turns(struct bisector *bisector)
{
	auto_points struct points candidates = { 0 };
	const int64_t last = bisector->result.bad;
	const int passes = last > POINT_START ? try_point(bisector, POINT_START) : 0;

	bisector->result.bad = last;
	/* These come first, or a fault that was taken back could be blamed for a later one. */
	const int r = passes > 0 ? search_among(bisector, &bisector->edit_ends) : passes;
	for (size_t i = 0; i < bisector->turns.count; i++) {
		add_candidate(bisector, bisector->turns.items[i].from, &candidates);
		add_candidate(bisector, bisector->turns.items[i].to, &candidates);
	}
	return r < 0 ? r : (passes ? halve : go_back)(bisector, &candidates);
}

static int search_tool_calls(struct bisector *bisector)
{
	auto_points struct points candidates = { 0 };
	auto_tool_calls struct tool_calls calls = { 0 };
	int r = tool_calls_load(bisector->store, &calls);

	for (size_t i = 0; i < calls.count; i++) {
		add_candidate(bisector, calls.items[i].from, &candidates);
		add_candidate(bisector, calls.items[i].to, &candidates);
	}
	return r ?: halve(bisector, &candidates);
}

int bisect(struct store *store, char *const *words, bool is_quiet, struct bisection *ret)
{
	auto_with(bisector_free) struct bisector bisector = { store, words, is_quiet };
	struct bisection *result = &bisector.result;
	struct journal_query query = { .ops = OPS_THAT_CHANGE_FILES | OP_BIT(OP_ROLLBACK) |
					      OP_BIT(OP_REVERT) | OP_BIT(OP_SYNC) | OP_BIT(OP_DISCARD) |
					      OP_BIT(OP_UNDO) };

	*array_push(bisector.states.items, bisector.states.count) = POINT_START;
	int r = store_now(store, &query.until) ?: turns_load(store, &bisector.turns);
	if (r == 0)
		r = rewrites_load(store, 0, &bisector.rewrites)
			    ?: journal_each(store, &query, note_change, &bisector);
	if (r == 0)
		r = try_point(&bisector, bisector.states.items[bisector.states.count - 1]);
	if (r == 0)
		r = search_turns(&bisector);
	if (r == 0 && result->good)
		r = search_tool_calls(&bisector) ?: search_among(&bisector, &bisector.command_ends);
	if (r < 0)
		return r;
	result->verdict = !result->bad   ? BISECT_PASSES_NOW
			  : result->good ? BISECT_FOUND
					 : BISECT_NEVER_PASSES;
	*ret = *result;
	return 0;
}
