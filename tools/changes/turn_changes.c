#include "tools/changes/turn_changes.h"

#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/path.h"

/* A part of a turn, between two things that the user did to the session. */
struct turn_part {
	int64_t from;
	int64_t to;
	/* It holds a rollback, and the journal does not name the paths. */
	bool has_edits;
};

struct turn_parts {
	struct store *store;
	struct turn_part *items;
	size_t count;
};

static void turn_parts_free(struct turn_parts *parts)
{
	free(parts->items);
}

/* Where the user's rollback @entry went, so that what it took back is no part of the turn's outcome. But 0 if
 * it left nothing of the turn, which then still shows what it did. */
static int64_t find_restart(const struct turn_parts *parts, const struct journal_entry *entry)
{
	const int64_t start = parts->items[0].from;
	const int64_t end = parts->items[parts->count - 1].to;
	int64_t point = entry->point;

	if (entry->op != OP_ROLLBACK || (point && journal_changes_project(parts->store, start, point) <= 0 &&
					 journal_changes_project(parts->store, entry->seq, end) <= 0))
		return 0;
	if (!point && journal_find_point(parts->store, entry->detail ?: "", &point) < 0)
		error_clear();
	return point;
}

/* An edit has two numbers: its entry's, and the one before for what it does unseen. */
static int note_edit(const struct journal_entry *entry, void *context)
{
	struct turn_parts *parts = context;
	struct turn_part *last = &parts->items[parts->count - 1];
	const struct turn_part rest = { entry->seq + 1, last->to };
	const int64_t restart = entry->rule ? 0 : find_restart(parts, entry);

	if (entry->rule || restart >= last->from) {
		last->has_edits = true;
		return 0;
	}
	last->to = MAX(entry->seq - 1, last->from);
	for (struct turn_part *part = parts->items; restart && entry->point && part <= last; part++)
		part->to = MAX(MIN(part->to, restart), part->from);
	*array_push(parts->items, parts->count) = rest;
	return 0;
}

static int compare_part(const struct turn_part *part, struct view *early, struct view *late,
			struct differences *ret)
{
	return part->has_edits ? view_between(early, late, ret) : view_between_near(early, late, ret);
}

/* Makes @later lead from where @earlier began. */
static void put_before(struct store *store, const struct differences *earlier, struct differences *later)
{
	struct differences both = { 0 };
	const struct difference *sides[2];

	for (size_t at[2] = { 0 }; differences_next(earlier, later, at, sides);) {
		struct difference item = *(sides[0] ?: sides[1]);

		item.after = (sides[1] ?: sides[0])->after;
		if (!sides[0] || !sides[1] || records_match(store, item.before, item.after) != 1)
			*array_push(both.items, both.count) = item;
	}
	differences_free(later);
	*later = both;
}

static int add_view(struct store *store, struct turn_changes *set, int64_t point)
{
	return view_open(store, point, array_push(set->more_views, set->more_count));
}

static int add_earlier_part(struct store *store, struct turn_changes *set, const struct turn_part *part)
{
	auto_differences struct differences list = { 0 };

	if (part->from == part->to)
		return 0;

	int r = add_view(store, set, part->from) ?: add_view(store, set, part->to);
	if (r == 0)
		r = compare_part(part, set->more_views[set->more_count - 2],
				 set->more_views[set->more_count - 1], &list);
	if (r == 0)
		put_before(store, &list, &set->differences);
	return r;
}

static void forget_turn(struct turn_changes *set)
{
	differences_free(&set->differences);
	free(set->commits.commits);
	set->commits = (struct git_findings){ 0 };
	while (set->more_count)
		view_close(&set->more_views[--set->more_count]);
	free(take(set->more_views));
}

static bool holds_ignore_rules(const struct differences *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *name = path_name(list->items[i].path);

		if (streq(name, ".gitignore") || streq(name, ".git") || streq(name, "exclude"))
			return true;
	}
	return false;
}

static int open_views(struct workspace *workspace, const struct turn_part *part, struct turn_changes *set)
{
	struct store *store = workspace->store;

	turn_changes_free(set);

	int r = view_open(store, part->to, &set->late) ?: view_open(store, part->from, &set->early);
	if (r == 0)
		set->changes = (struct changes){ workspace, set->late, git_summary_open(store, set->late) };
	return r;
}

int turn_changes_load(struct workspace *workspace, const struct turn *turn, struct turn_changes *set)
{
	auto_with(turn_parts_free) struct turn_parts parts = { workspace->store };
	struct store *store = workspace->store;

	*array_push(parts.items, parts.count) = (struct turn_part){ turn->from, turn->to };
	int r = journal_each(store, &(struct journal_query){ turn->from, turn->to, OPS_THAT_EDIT }, note_edit,
			     &parts);
	if (r < 0)
		return r;

	const struct turn_part *last = &parts.items[parts.count - 1];
	const bool goes_back = set->early && set->late && turn->to <= view_point(set->early);
	/* Unless the turn is the one just before, with nothing between them but its checkpoint. */
	const bool rules_differ =
		turn->to + 1 < set->changes.since || set->more_count || holds_ignore_rules(&set->differences);

	forget_turn(set);
	r = goes_back ? view_go_back(set->late, last->to) ?: view_go_back(set->early, last->from)
		      : open_views(workspace, last, set);
	if (r == 0)
		r = compare_part(last, set->early, set->late, &set->differences);
	for (size_t i = parts.count - 1; r == 0 && i-- > 0;)
		r = add_earlier_part(store, set, &parts.items[i]);
	set->changes.since = turn->from;
	set->changes.until = turn->to;
	return r ?: changes_refill(&set->changes, &set->differences, rules_differ);
}

static bool has_commit(const struct git_findings *findings, const char *id)
{
	for (size_t i = 0; i < findings->commit_count; i++)
		if (streq(findings->commits[i].id, id))
			return true;
	return false;
}

int turn_changes_commits(struct turn_changes *set, const struct changes *changes,
			 const struct git_findings **ret)
{
	struct store *store = changes->workspace->store;
	auto_view struct view *start = NULL;
	const struct git_findings *before;
	const struct git_findings *after;

	*ret = &set->commits;
	set->commits.commit_count = 0;

	int r = git_summary_find(changes->git_summary, &after);
	if (r < 0 || !after->commit_count || (r = view_open(store, changes->since, &start)) < 0)
		return r;

	auto_with(git_summary_close) struct git_summary *earlier = git_summary_open(store, start);
	r = git_summary_find(earlier, &before);
	free(take(set->commits.commits));
	for (size_t i = 0; r == 0 && i < after->commit_count; i++)
		if (!has_commit(before, after->commits[i].id))
			*array_push(set->commits.commits, set->commits.commit_count) = after->commits[i];
	return r;
}

void turn_changes_free(struct turn_changes *set)
{
	changes_free(&set->changes);
	forget_turn(set);
	view_close(&set->early);
	view_close(&set->late);
}
