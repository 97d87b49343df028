/* The first step of an apply or a discard: turns the chosen changes into the list of paths that are
 * concerned, adding the folders and the other names that they cannot do without, and leaving out what is
 * never applied. The later steps find paths in that list, and add their notes, through this file. */
#include <strings.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/apply/plan.h"

struct outcome *plan_find(const struct plan *plan, const char *path)
{
	return find_by_path(plan->outcomes, plan->count, path);
}

struct outcome *plan_end_of(const struct plan *plan, struct outcome *outcome)
{
	struct outcome *end = outcome + 1;

	while (end < plan->outcomes + plan->count && path_below(end->path, outcome->path))
		end++;
	return end;
}

void plan_note(struct plan *plan, const char *path, const char *format, ...)
{
	auto_free char *shown = project_show_path(&plan->workspace->project, path);
	auto_free char *text = xformat_rest(format, format);

	strings_push(&plan->notes, xformat("'%s' %s", shown, text));
}

static void list_outcomes(struct plan *plan)
{
	changes_foreach(change, plan->changes) {
		*array_push(plan->outcomes, plan->count) =
			(struct outcome){ change->path, change,
					  .before = change->from ? &no_record : change->before,
					  .after = change->after };
		if (change->from)
			*array_push(plan->outcomes, plan->count) =
				(struct outcome){ change->from, change, .before = change->before,
						  .after = &no_record };
	}
	sort_by_path(plan->outcomes, plan->count);
	outcomes_foreach(outcome, plan)
		if (outcome->change->from && outcome->path == outcome->change->path) {
			outcome->from = plan_find(plan, outcome->change->from);
			outcome->from->to = outcome;
		}
}

/* Returns whether that is news. */
static bool set_chosen(struct outcome *outcome, bool chosen)
{
	struct outcome *other = outcome->from ?: outcome->to;
	bool was = outcome->chosen;

	outcome->chosen = chosen;
	if (other)
		other->chosen = chosen;
	return was != chosen;
}

/* The two sides of an outcome in the direction of travel: a discard goes from the session's to the base. */
static bool makes_folder(const struct outcome *outcome, bool backwards)
{
	return S_ISDIR((backwards ? outcome->before : outcome->after)->mode) &&
	       !S_ISDIR((backwards ? outcome->after : outcome->before)->mode);
}

static bool ends_empty(const struct outcome *outcome, bool backwards)
{
	return !(backwards ? outcome->before : outcome->after)->mode;
}

/* A file needs the folders above it, and one that replaces a folder needs all in that folder gone. */
static bool choose_what_is_needed(struct plan *plan, bool backwards)
{
	bool added = false;

	outcomes_foreach(outcome, plan) {
		bool makes = makes_folder(outcome, backwards);
		bool replaces = makes_folder(outcome, !backwards) && !ends_empty(outcome, backwards) &&
				outcome->chosen;
		struct outcome *end = makes || replaces ? plan_end_of(plan, outcome) : outcome;

		for (struct outcome *below = outcome + 1; below < end; below++)
			if (replaces)
				added |= set_chosen(below, true);
			else if (below->chosen)
				added |= set_chosen(outcome, true);
	}
	return added;
}

/* A folder goes with the last thing in it. */
static void choose_emptied_folders(struct plan *plan, bool backwards)
{
	for (size_t i = plan->count; i-- > 0;) {
		struct outcome *folder = &plan->outcomes[i];

		if (!makes_folder(folder, !backwards) || !ends_empty(folder, backwards))
			continue;

		struct outcome *end = plan_end_of(plan, folder);
		for (struct outcome *below = folder + 1; below < end; below++)
			if (!(folder->chosen = below->chosen && !(below->pick && below->pick->partial)))
				break;
	}
}

static void close_choice(struct plan *plan)
{
	bool backwards = plan->transaction.op == OP_DISCARD;

	while (choose_what_is_needed(plan, backwards))
		continue;
	choose_emptied_folders(plan, backwards);
}

void plan_choose_emptied_folders(struct plan *plan)
{
	choose_emptied_folders(plan, false);
}

void plan_choose(struct plan *plan)
{
	list_outcomes(plan);
	for (size_t i = 0; i < plan->request->pick_count; i++) {
		const struct pick *pick = &plan->request->picks[i];
		struct outcome *outcome = plan_find(plan, pick->change->path);

		outcome->pick = pick;
		set_chosen(outcome, true);
	}
	close_choice(plan);
}

static size_t dependency_folder_length(const struct outcome *outcome)
{
	const struct change *change = outcome->change;

	return change->area == AREA_PROJECT && change->ignored && !outcome->to ? change->folded : 0;
}

static void complete_dependency_folders(struct plan *plan)
{
	for (size_t first = 0, end; first < plan->count; first = end) {
		const struct outcome *lead = &plan->outcomes[first];
		auto_free char *folder = xstrndup(lead->path, dependency_folder_length(lead));
		bool any = false;
		bool added = false;

		for (end = first;
		     *folder && end < plan->count && path_below(plan->outcomes[end].path, folder); end++)
			any |= plan->outcomes[end].chosen && dependency_folder_length(&plan->outcomes[end]) &&
			       plan->outcomes[end].pick;
		for (size_t i = first; any && i < end; i++)
			if (dependency_folder_length(&plan->outcomes[i])) {
				added |= set_chosen(&plan->outcomes[i], true) &&
					 plan->outcomes[i].change->listed;
				plan->outcomes[i].pick = NULL;
			}
		if (added)
			plan_note(plan, folder, "is taken whole, since a part of it would not work");
		end += end == first;
	}
}

static int check_git_path(const struct plan *plan, const struct outcome *outcome)
{
	auto_free char *shown = project_show_path(&plan->workspace->project, outcome->path);
	bool is_git_dir = strcasecmp(path_name(outcome->path), ".git") == 0;

	if (!is_git_dir && (outcome->change->listed || (!outcome->pick && S_ISDIR(outcome->after->mode))))
		return 0;

	int r = fail(-EPERM, "cannot apply '%s': cowl never copies a git directory", shown);
	hint("a plain 'cowl apply' brings over the repository and its commits; hooks and settings can follow "
	     "by name");
	return r;
}

static const char *reason_to_withhold(const struct plan *plan, const struct outcome *outcome)
{
	uint32_t flags = outcome->change->before->flags | outcome->change->after->flags;

	if (path_below(outcome->path, plan->workspace->project.state_root))
		return "is not applied: it lies in cowl's own state";
	return flags & RECORD_SUBSTITUTED ? "is not applied: the session saw a substitute for it" : NULL;
}

int plan_restrict(struct plan *plan)
{
	complete_dependency_folders(plan);
	close_choice(plan);
	outcomes_foreach(outcome, plan) {
		const char *reason = outcome->chosen ? reason_to_withhold(plan, outcome) : NULL;
		int r = outcome->chosen && outcome->change->area == AREA_GIT ? check_git_path(plan, outcome)
									     : 0;

		if (r < 0)
			return r;
		if (reason) {
			plan_note(plan, outcome->path, "%s", reason);
			set_chosen(outcome, false);
		}
	}
	choose_emptied_folders(plan, false);
	return 0;
}
