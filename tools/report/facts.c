#include "tools/report/facts.h"

#include "lib/base/error.h"
#include "lib/policy/mask.h"
#include "lib/policy/policy.h"
#include "tools/apply/select.h"
#include "tools/changes/turn_changes.h"
#include "tools/show/describe.h"

/* Each of these costs a comparison of two views. */
#define TURNS_COMPARED 200

void mask_in_place(char **text)
{
	auto_free char *plain = *text;

	*text = mask_text(plain, SIZE_MAX);
}

static void size_add(struct change_size *sum, struct change_size part)
{
	sum->files += part.files;
	sum->added += part.added;
	sum->removed += part.removed;
}

struct change_size report_size(const struct report_facts *facts, size_t first, size_t end)
{
	struct change_size sum = { 0 };

	for (size_t i = first; i < end; i++)
		size_add(&sum, facts->sizes[i]);
	return sum;
}

static int measure_items(struct report_facts *facts)
{
	int r = 0;

	facts->sizes = xalloc((facts->outline.item_count + 1) * sizeof(*facts->sizes));
	for (size_t i = 0; r >= 0 && i < facts->outline.item_count; i++) {
		const struct item *item = &facts->outline.items[i];

		if (item->change)
			r = change_measure(&facts->changes, item->change, &facts->sizes[i]);
		else
			facts->sizes[i].files = item->fold->files;
		if (item_is_committable(item))
			size_add(&facts->total, facts->sizes[i]);
	}
	return r;
}

static void add_item_turn(struct item_turns *turns, int64_t number)
{
	if (turns->count < countof(turns->numbers))
		turns->numbers[turns->count] = number;
	turns->count++;
}

/* @items has the item of each pending change. */
static int load_turn(struct report_facts *facts, struct report_turn *turn, struct turn_changes *made,
		     const size_t *items, bool only_items)
{
	int r = turn_changes_load(facts->workspace, turn->turn, made);
	for (size_t i = 0; r >= 0 && i < made->changes.count; i++) {
		const struct change *change = &made->changes.items[i];
		const struct change *pending = changes_find(&facts->changes, change->path);
		size_t item = pending ? items[pending - facts->changes.items] : NO_ITEM;
		struct change_size size = { 0 };

		if (change_is_folder(change) ||
		    (item == NO_ITEM && (only_items || change->folded || !change_is_committable(change))))
			continue;
		if (item != NO_ITEM)
			add_item_turn(&facts->item_turns[item], turn->turn->number);
		r = change_measure(&made->changes, change, &size);
		*array_push(turn->files, turn->size.files) =
			(struct report_turn_file){ change_title(&facts->workspace->project, change),
						   change->kind, item, size };
		turn->size.added += size.added;
		turn->size.removed += size.removed;
	}
	turn->is_known = r >= 0;
	return r;
}

static int load_turns(struct report_facts *facts, bool only_items)
{
	struct turns *all = &facts->all_turns;
	auto_turn_changes struct turn_changes made = { 0 };
	auto_free size_t *items = xalloc((facts->changes.count + 1) * sizeof(*items));

	int r = turns_load(facts->workspace->store, all);
	if (r < 0)
		return r;
	for (size_t i = 0; i < facts->changes.count; i++)
		items[i] = NO_ITEM;
	for (size_t i = 0; i < facts->outline.item_count; i++)
		if (facts->outline.items[i].change)
			items[facts->outline.items[i].change - facts->changes.items] = i;

	facts->item_turns = xalloc((facts->outline.item_count + 1) * sizeof(*facts->item_turns));
	facts->turns = xalloc((all->count + 1) * sizeof(*facts->turns));
	for (size_t i = all->count; i--;) {
		facts->turns[i].turn = &all->items[i];
		/* An imported session's prompts were masked by whoever made the file, or not at all. */
		mask_in_place(&all->items[i].prompt);
		/* History may have been pruned, which is no reason to have no report. */
		if (all->count - i <= TURNS_COMPARED &&
		    load_turn(facts, &facts->turns[i], &made, items, only_items) < 0)
			error_clear();
	}
	return 0;
}

static void add_concern(struct report_facts *facts, const char *level, const char *subject, size_t item,
			const char *reason)
{
	*array_push(facts->concerns, facts->concern_count) =
		(struct concern){ level, subject ? xstrdup(subject) : NULL, item, xstrdup(reason) };
}

static const char *level_name(enum risk risk)
{
	return risk == RISK_HELD ? "held back" : "worth a look";
}

static void collect_file_concerns(struct report_facts *facts)
{
	const struct item *items = facts->outline.items;
	size_t end = 0;

	for (; end < facts->outline.item_count && items[end].section < SECTION_COMMITS; end++) {
		const struct change *change = items[end].change;
		const struct change *previous = end ? items[end - 1].change : NULL;

		/* The files of a mass deletion share one reason. */
		if (change->risk == RISK_FLAGGED && change->kind == CHANGE_DELETED && previous &&
		    previous->risk == RISK_FLAGGED && previous->risk_reason == change->risk_reason)
			facts->concerns[facts->concern_count - 1].more++;
		else if (change->risk)
			add_concern(facts, level_name(change->risk), items[end].shown, end,
				    change->risk_reason);
	}
	for (size_t i = 0; i < end; i++)
		if (items[i].change->host == HOST_CONFLICT)
			add_concern(facts, "conflict", items[i].shown, i, items[i].change->conflict_reason);
	for (size_t i = end; i < facts->outline.item_count; i++) {
		size_t risky = items[i].fold ? items[i].fold->risky : 0;
		auto_free char *reason = xformat("holds %s", counted(risky, "risky file").text);

		if (risky)
			add_concern(facts, level_name(RISK_FLAGGED), items[i].shown, i, reason);
	}
}

static void collect_commit_concerns(struct report_facts *facts)
{
	for (size_t n = 0; n < facts->outline.git->commit_count; n++) {
		const struct session_commit *commit = &facts->outline.git->commits[n];
		auto_strings struct strings risks = { 0 };

		describe_commit_risks(&facts->changes, commit, &risks);
		strings_foreach(line, &risks)
			add_concern(facts, "in a commit", commit->subject, NO_ITEM, *line);
	}
	strings_foreach(line, &facts->changes.commit_conflicts)
		add_concern(facts, "conflict", NULL, NO_ITEM, *line);
}

static bool had_hosts_network(const struct workspace *workspace)
{
	auto_json json_t *policy = NULL;

	if (policy_load(workspace->session->dir_fd, &policy) == 0)
		return streq(policy_text(policy, "net"), "host");
	error_clear();
	return false;
}

int report_facts_load(struct report_facts *facts, const struct args *args)
{
	int r = changes_load(facts->workspace, CHANGES_SKIM_FOLDED, &facts->changes);
	if (r >= 0)
		r = outline_build(&facts->outline, args, &facts->changes);
	if (r >= 0)
		r = measure_items(facts);
	if (r >= 0)
		r = load_turns(facts, selection_is_given(args));
	if (r >= 0)
		r = side_effects_collect(facts->workspace->store, 0, NULL, &facts->effects);
	if (r < 0)
		return r;
	strings_foreach(refusal, &facts->effects.refused)
		mask_in_place(refusal);
	collect_file_concerns(facts);
	collect_commit_concerns(facts);
	facts->is_unwatched = had_hosts_network(facts->workspace);
	return 0;
}

void report_facts_free(struct report_facts *facts)
{
	for (size_t i = 0; i < facts->concern_count; i++) {
		free(facts->concerns[i].subject);
		free(facts->concerns[i].reason);
	}
	for (size_t i = 0; facts->turns && i < facts->all_turns.count; i++) {
		for (size_t n = 0; n < facts->turns[i].size.files; n++)
			free(facts->turns[i].files[n].title);
		free(facts->turns[i].files);
	}
	free(facts->concerns);
	free(facts->turns);
	free(facts->item_turns);
	free(facts->sizes);
	turns_free(&facts->all_turns);
	side_effects_free(&facts->effects);
	outline_free(&facts->outline);
	changes_free(&facts->changes);
}
