#include "tools/history/rewind.h"

#include "lib/base/error.h"
#include "lib/store/hostfile.h"
#include "lib/store/tie.h"
#include "tools/changes/edit_steps.h"
#include "tools/git/version.h"
#include "tools/history/restore.h"
#include "tools/ui/terminal.h"

struct rollback {
	struct store *store;
	struct edit *edit;
	int64_t seq;
	/* NULL for the whole session. */
	struct pathspec *paths;
	bool into_git;
	/* The jail's rules, if it is the jail that asks. */
	struct paths *rules;
	struct rewind_result *result;
	/* By path: the session at the point, and then just before and just after each later apply. */
	struct view **views;
	size_t view_count;
};

void rewind_result_free(struct rewind_result *result)
{
	strings_free(&result->conflicts);
}

const char *asker_rule(void)
{
	return answering_jail() ? "jail" : NULL;
}

int rewind_find_point(struct store *store, const char *text, int64_t *ret_point)
{
	int64_t now;
	int r = store_now(store, &now);

	return r < 0 ? r : journal_find_point(store, text, ret_point);
}

void rewind_warn_of_pruned(const struct rewind_result *result)
{
	if (result->pruned)
		notice("%s could not go back: history no longer holds the earlier version",
		       counted(result->pruned, "file").text);
	if (result->ignored_left)
		notice("left as later turns made them: %s",
		       counted(result->ignored_left, "ignored file").text);
	if (result->commits_left)
		notice("the turn's commits stay, since git has been used since; its files are taken back as "
		       "uncommitted changes");
}

static void rollback_end(struct rollback *rollback)
{
	edit_end(&rollback->edit);
	for (size_t i = 0; i < rollback->view_count; i++)
		view_close(&rollback->views[i]);
	free(rollback->views);
	if (rollback->rules)
		paths_free(&rollback->rules);
}

static int rollback_begin(struct rollback *rollback, const char *label, const char *path)
{
	const struct journal_entry entry = {
		.op = OP_ROLLBACK, .path = path, .detail = label, .rule = asker_rule()
	};
	int r = answering_jail() ? host_load_rules(store_session(rollback->store), &rollback->rules) : 0;

	if (r == 0)
		r = edit_begin(rollback->store, &rollback->edit);
	rollback->seq = r < 0 ? r : edit_journal(rollback->edit, &entry);
	return rollback->seq < 0 ? (int)rollback->seq : 0;
}

/* An earlier run may have written where this one must not. */
static int check_jail_may_write(const struct difference *done, void *context)
{
	const struct rollback *rollback = context;
	const mode_t mode = done->after->mode ? done->after->mode : done->before->mode;

	if (!rollback->rules)
		return 0;

	const struct verdict verdict = paths_decide(rollback->rules, done->path, mode);
	if (verdict.protected || verdict.access == ACCESS_READ_ONLY)
		return fail(-EPERM, "that would change '%s', which the jail may not write", done->path);
	return 0;
}

/* A rollback takes nothing off a branch, so the session must go on knowing what it has delivered there. */
static int roll_back_keeping_deliveries(struct rollback *rollback, int64_t point)
{
	auto_with(deliveries_free) struct deliveries kept = { 0 };
	int r = store_deliveries(rollback->store, &kept)
			?: edit_rollback(rollback->edit, point, &rollback->result->pruned);

	for (size_t i = 0; r == 0 && i < kept.count; i++)
		r = edit_set_base(rollback->edit, kept.items[i].origin ?: "", &kept.items[i]);
	return r;
}

int rewind_to_point(struct store *store, int64_t point, const char *label, struct rewind_result *result)
{
	auto_with(rollback_end) struct rollback rollback = { .store = store, .result = result };

	int r = rollback_begin(&rollback, label, NULL);
	if (r == 0 && rollback.rules)
		r = restore_each(store, point, rollback.seq, check_jail_may_write, &rollback);
	if (r == 0)
		r = roll_back_keeping_deliveries(&rollback, point);
	if (r == 0)
		r = session_set_applied(store_session(store), false);
	if (r == 0)
		r = edit_commit(rollback.edit);
	if (r == 0)
		result->seq = rollback.seq;
	return r;
}

static int add_view(struct rollback *rollback, int64_t point)
{
	return view_open(rollback->store, point, array_push(rollback->views, rollback->view_count));
}

static int add_views_of_apply(const struct journal_entry *entry, void *rollback)
{
	return add_view(rollback, entry->seq) ?: add_view(rollback, entry->seq + 1);
}

/* A sync since the point has moved the base to the user's newer file. Against that base, the old version
 * would take the user's edits out. After an apply it is the other way: the host has what is to be taken back.
 */
static int restore_base(struct rollback *rollback, const char *path)
{
	const struct record *then = view_base(rollback->views[0], path);
	struct view *now;
	int r = edit_view(rollback->edit, &now);

	if (r < 0 || !then || S_ISDIR(then->mode) || then->flags & RECORD_FROZEN)
		return r;
	for (size_t i = 1; i < rollback->view_count; i += 2)
		if (base_node(rollback->views[i], path) != base_node(rollback->views[i + 1], path))
			return 0;

	const int64_t present = base_node(now, path);
	return present && present != then->id ? edit_set_base(rollback->edit, path, then) : 0;
}

static int roll_back_path(const struct difference *done, void *context)
{
	struct rollback *rollback = context;
	const struct project *project = store_session(rollback->store)->project;

	if (!rollback->into_git && project_area(project, done->path) == AREA_GIT)
		return 0;
	if (pathspec_match(rollback->paths, done->path) == PATHSPEC_NO)
		return 0;

	const size_t changed = rollback->result->changed;
	int r = check_jail_may_write(done, rollback);
	if (r == 0)
		r = restore_path(rollback->store, rollback->edit, done->path, done->before, rollback->result);
	return r == 0 && rollback->result->changed > changed ? restore_base(rollback, done->path) : r;
}

/* A word that matched no change is a slip, unless it names something that simply has not changed. */
static int check_words(const struct rollback *rollback)
{
	for (size_t i = 0; i < rollback->paths->count; i++) {
		const struct pathspec_item *item = &rollback->paths->items[i];
		const struct record *found;

		if (item->used || item->exclude)
			continue;
		int r = edit_stat(rollback->edit, item->path, &found);
		if (r < 0 || !found->mode)
			return r < 0 ? r : fail(-ENOENT, "'%s' matches nothing, then or now", item->typed);
	}
	return 0;
}

int rewind_paths(struct store *store, int64_t point, const char *label, struct pathspec *paths,
		 struct rewind_result *result)
{
	auto_with(
		rollback_end) struct rollback rollback = { .store = store, .paths = paths, .result = result };
	const struct pathspec_item *first = &paths->items[0];
	const bool is_single = paths->count == 1 && !first->pattern && !first->exclude;

	for (size_t i = 0; i < paths->count; i++)
		rollback.into_git |=
			project_area(store_session(store)->project, paths->items[i].path) == AREA_GIT;

	int r = rollback_begin(&rollback, label, is_single ? first->path : NULL);
	if (r == 0)
		r = add_view(&rollback, point);
	if (r == 0)
		r = journal_each(store, &(struct journal_query){ point, .ops = OP_BIT(OP_APPLY) },
				 add_views_of_apply, &rollback);
	if (r == 0)
		r = restore_each(store, point, rollback.seq, roll_back_path, &rollback);
	if (r == 0)
		r = check_words(&rollback);
	return r < 0 ? r : restore_commit(store, rollback.edit, rollback.seq, result);
}
