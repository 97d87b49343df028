/* Taking back one command or one turn, three ways against all that came later.
 *
 * The command's journal entries are cut into stretches within which no other command touched its paths. For
 * those paths, the views at both ends of a stretch then differ by just what it did. Stretches are taken back
 * newest first, in one edit. */
#include "tools/history/revert.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/store/overlay.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/join.h"
#include "tools/changes/moves.h"
#include "tools/history/restore.h"

struct stretch {
	int64_t first;
	int64_t last;
	json_t *paths;
};

/* A file that the command moved and others have changed, between leaving its new path and reaching the old.
 */
struct returning {
	char *from;
	char *to;
	const struct record *as_moved;
	const struct record *now;
};

struct revert {
	struct store *store;
	struct commands commands;
	/* For each of the commands, whether it is the one or descends from it. */
	bool *included;
	/* Instead of those, the turn. */
	const struct turn *turn;
	bool (*stays)(const char *path, void *context);
	void *stays_context;
	struct stretch *stretches;
	size_t count;
	/* What others have touched since the last stretch began, and whether that has ended it. */
	json_t *others;
	bool interrupted;
	/* Renames by others since the first stretch began. */
	struct moves moves;
	/* Whether an apply has come since then. */
	bool was_applied;
	/* If so, the session as the stretch in hand began, and the folders that it had moved by then. */
	struct view *early;
	struct differences moved;
	/* The command's own. */
	struct moves own_moves;
	struct returning *returning;
	size_t returning_count;
	struct edit *edit;
	struct view *view;
	struct git_summary *git_summary;
	struct rewind_result *result;
};

/* A set of paths is a JSON object: true for a path that was touched, false for a folder above such a one. */
static void path_set_add(json_t *set, const char *path)
{
	for (auto_free char *at = xstrdup_or_null(path); path && *at; *strrchr(at, '/') = '\0')
		if (streq(at, path) || !json_object_get(set, at))
			json_object_set_new_nocheck(set, at, json_boolean(streq(at, path)));
}

/* Whether @path is at or below something that was touched or, with @or_above, above it. */
static bool path_set_covers(const json_t *set, const char *path, bool or_above)
{
	for (auto_free char *at = xstrdup(path ?: ""); *at; *strrchr(at, '/') = '\0')
		if (json_is_true(json_object_get(set, at)))
			return true;
	return or_above && path && json_object_get(set, path);
}

static void revert_free(struct revert *revert)
{
	git_summary_close(&revert->git_summary);
	edit_end(&revert->edit);
	for (size_t i = 0; i < revert->count; i++)
		json_decref(revert->stretches[i].paths);
	moves_free(&revert->moves);
	moves_free(&revert->own_moves);
	json_decref(revert->others);
	commands_free(&revert->commands);
	free(revert->included);
	free(revert->stretches);
	free(revert->returning);
}

static bool is_included(const struct revert *revert, int64_t id)
{
	const struct command *command = commands_find(&revert->commands, id);

	return command && revert->included[command - revert->commands.items];
}

static int choose_commands(struct revert *revert, int64_t id)
{
	int r = commands_load(revert->store, &revert->commands);
	if (r < 0)
		return r;
	if (!commands_find(&revert->commands, id)) {
		r = fail(-ENOENT, "the session has no command %" PRId64, id);
		hint("'cowl log --commands' lists them");
		return r;
	}

	revert->included = xalloc(revert->commands.count * sizeof(bool));
	for (size_t i = 0; i < revert->commands.count; i++) {
		const struct command *command = &revert->commands.items[i];

		revert->included[i] = command->id == id || is_included(revert, command->parent);
	}
	return 0;
}

static bool meets(json_t *set, const struct journal_entry *entry)
{
	return path_set_covers(set, entry->path, true) || path_set_covers(set, entry->from, true);
}

static void note_own(struct revert *revert, const struct journal_entry *entry)
{
	if (!revert->count || revert->interrupted || meets(revert->others, entry)) {
		*array_push(revert->stretches, revert->count) =
			(struct stretch){ entry->seq, .paths = json_object() };
		json_object_clear(revert->others);
		revert->interrupted = false;
	}

	struct stretch *stretch = &revert->stretches[revert->count - 1];
	stretch->last = entry->seq;
	path_set_add(stretch->paths, entry->path);
	path_set_add(stretch->paths, entry->from);
	moves_add(entry, &revert->own_moves);
}

static void note_other(struct revert *revert, const struct journal_entry *entry)
{
	moves_add(entry, &revert->moves);
	revert->was_applied |= entry->op == OP_APPLY;
	if (revert->interrupted)
		return;
	/* A rollback, a sync and the like may have touched anything. */
	revert->interrupted = !(OP_BIT(entry->op) & OPS_THAT_CHANGE_FILES) ||
			      meets(revert->stretches[revert->count - 1].paths, entry);
	path_set_add(revert->others, entry->path);
	path_set_add(revert->others, entry->from);
}

static bool is_own(const struct revert *revert, const struct journal_entry *entry)
{
	const struct turn *turn = revert->turn;

	if (!turn)
		return is_included(revert, entry->command) && OP_BIT(entry->op) & OPS_THAT_CHANGE_FILES;
	return entry->seq < turn->to && (OP_BIT(entry->op) & OPS_THAT_CHANGE_FILES || entry->rule);
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	struct revert *revert = context;

	if (is_own(revert, entry))
		note_own(revert, entry);
	else if (revert->count)
		note_other(revert, entry);
	return 0;
}

static int conflict(struct revert *revert, const char *path)
{
	strings_add(&revert->result->conflicts, path);
	return 0;
}

/* Joins the way back from @done with what others have made of the file since. */
static int merge_file(struct revert *revert, const char *path, const struct difference *done,
		      const struct record *now)
{
	struct store *store = revert->store;
	const struct join join = { version_of(store, done->after), version_of(store, now),
				   version_of(store, done->before), revert->git_summary, path };
	auto_buf struct buf text = { 0 };
	struct version joined;
	int r = join_edits(&join, MERGE_MARKERS, &text, &joined);

	if (r != MERGE_CLEAN)
		return r < 0 ? r : conflict(revert, path);

	struct record record;
	return edit_store_version(revert->edit, &joined, &record)
		       ?: restore_path(store, revert->edit, path, &record, revert->result);
}

static int leave_new_path(struct revert *revert, const struct difference *done, const struct record *now)
{
	const struct stretch *stretch = &revert->stretches[revert->count - 1];
	auto_free char *from =
		moves_follow(&revert->own_moves, stretch->last + 1, stretch->first, done->path);

	if (streq(from, done->path))
		return conflict(revert, done->path);
	*array_push(revert->returning, revert->returning_count) =
		(struct returning){ take(from), xstrdup(done->path), done->after, now };
	return restore_path(revert->store, revert->edit, done->path, done->before, revert->result);
}

static struct returning *find_returning(const struct revert *revert, const char *path)
{
	for (size_t i = 0; i < revert->returning_count; i++)
		if (revert->returning[i].now && streq(revert->returning[i].from, path))
			return &revert->returning[i];
	return NULL;
}

static int merge_at_old_path(struct revert *revert, const struct difference *done, struct returning *file)
{
	const struct difference as_one = { done->path, done->before, file->as_moved };
	int r = merge_file(revert, done->path, &as_one, take(file->now));

	return r == -ENOTDIR ? conflict(revert, done->path) : r;
}

/* One that found no old path, such as a temporary file, was made by the command and built on by others. */
static void end_returns(struct revert *revert)
{
	for (; revert->returning_count; revert->returning_count--) {
		struct returning *file = &revert->returning[revert->returning_count - 1];

		if (file->now)
			conflict(revert, file->to);
		free(file->from);
		free(file->to);
	}
}

static int take_back_at(struct revert *revert, const char *path, const struct difference *done,
			const struct record *now)
{
	int r = records_match(revert->store, now, done->before);
	if (r != 0)
		return r < 0 ? r : 0;

	r = records_match(revert->store, now, done->after);
	if (r < 0)
		return r;
	if (r > 0) {
		r = restore_path(revert->store, revert->edit, path, done->before, revert->result);
		return r == -ENOTDIR || r == -ENOTEMPTY ? conflict(revert, path) : r;
	}
	if (S_ISREG(done->before->mode) && S_ISREG(done->after->mode) && S_ISREG(now->mode))
		return merge_file(revert, path, done, now);
	if (!done->before->mode && S_ISREG(done->after->mode) && S_ISREG(now->mode) &&
	    streq(path, done->path))
		return leave_new_path(revert, done, now);
	/* A folder that others have made again, or given another mode, is theirs. */
	if (S_ISDIR(now->mode) && S_ISDIR(done->before->mode ? done->before->mode : done->after->mode))
		return 0;
	return conflict(revert, path);
}

/* A stretch of a turn holds nobody else's changes. The agent remembers the turn, and its caches do no harm.
 */
static bool is_spared(const struct revert *revert, const struct difference *done)
{
	return view_is_tool_data(revert->view, done->path, done->after->mode ?: done->before->mode) ||
	       revert->stays(done->path, revert->stays_context);
}

/* Moves what the session has at @path to @to. A folder joins one that is there. */
static int move_back(struct revert *revert, const char *path, const char *to)
{
	auto_strings struct strings names = { 0 };
	const struct record *now;
	const struct record *there;
	struct view *view;

	int r = edit_view(revert->edit, &view) ?: view_stat(view, path, &now) ?: view_stat(view, to, &there);
	if (r != 0)
		return r;
	if (!now->mode || (there->mode && !(S_ISDIR(there->mode) && S_ISDIR(now->mode))))
		return conflict(revert, now->mode ? to : path);
	r = (S_ISDIR(now->mode) ? view_list(view, path, &names) : 0) ?: edit_put(revert->edit, to, now);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *inner = path_join(path, names.items[i]);
		auto_free char *inner_to = path_join(to, names.items[i]);

		r = move_back(revert, inner, inner_to);
	}
	revert->result->changed++;
	return r ?: edit_remove(revert->edit, path);
}

static bool is_moved_folder(const struct record *record, const char *path)
{
	return S_ISDIR(record->mode) && record_has_moved(record, path);
}

/* Whether @item is a folder's move that has reached the host. @now is what the session has at its path. */
static bool is_applied_move(const struct revert *revert, const struct difference *item,
			    const struct record *now)
{
	return is_moved_folder(item->after, item->path) &&
	       (folder_lacks_origin(item->after, item->path) ||
		(revert->was_applied && S_ISDIR(now->mode) && streq(now->origin ?: "", item->path)));
}

/* A file in a folder that was moved before the stretch is known only by its base, at the host's old path. */
static char *path_before_stretch(const struct revert *revert, const struct difference *done)
{
	const struct difference *folder = NULL;
	const struct record *then;

	if (!revert->moved.count || !done->before->mode || done->after->mode ||
	    view_stat(revert->early, done->path, &then) < 0 || then->mode)
		return xstrdup(done->path);
	for (size_t i = 0; i < revert->moved.count; i++) {
		const struct difference *item = &revert->moved.items[i];

		if (path_below(done->path, item->after->origin) &&
		    (!folder || path_below(item->after->origin, folder->after->origin)))
			folder = item;
	}
	return folder ? path_join(folder->path, path_below(done->path, folder->after->origin))
		      : xstrdup(done->path);
}

static int take_back(const struct difference *listed, void *context)
{
	struct revert *revert = context;
	const struct stretch *stretch = &revert->stretches[revert->count - 1];
	auto_free char *path = path_before_stretch(revert, listed);
	const struct difference *done = &(struct difference){ path, listed->before, listed->after };
	const struct record *now;

	if (revert->turn ? is_spared(revert, done) : !path_set_covers(stretch->paths, done->path, false))
		return 0;
	/* Later commits may use a git object without touching it. One that nothing uses does no harm. */
	if (!done->before->mode && strstr(done->path, "/objects/") &&
	    project_area(store_session(revert->store)->project, done->path) == AREA_GIT)
		return 0;

	struct returning *file = find_returning(revert, done->path);
	int r = edit_stat(revert->edit, done->path, &now);
	/* Once a folder's move is applied, no view lists the files that merely went along. */
	if (r == 0 && is_applied_move(revert, done, now)) {
		auto_free char *from =
			moves_follow(&revert->own_moves, stretch->last + 1, stretch->first, path);

		if (!streq(from, path))
			return move_back(revert, path, from);
	}
	if (r == 0 && file && !now->mode && S_ISREG(done->before->mode) && !done->after->mode)
		return merge_at_old_path(revert, done, file);
	if (r < 0 || now->mode || !done->after->mode)
		return r < 0 ? r : take_back_at(revert, done->path, done, now);

	auto_free char *moved = moves_follow(&revert->moves, stretch->last + 1, INT64_MAX, done->path);
	r = edit_stat(revert->edit, moved, &now);
	return r < 0 ? r : take_back_at(revert, now->mode ? moved : done->path, done, now);
}

static int find_moved_folders(struct revert *revert, int64_t point)
{
	auto_differences struct differences all = { 0 };
	int r = view_open(revert->store, point, &revert->early) ?: view_differences(revert->early, 0, &all);

	for (size_t i = 0; r == 0 && i < all.count; i++)
		if (is_moved_folder(all.items[i].after, all.items[i].path))
			*array_push(revert->moved.items, revert->moved.count) = all.items[i];
	return r;
}

/* An applied move cannot be taken back if the stretch had something else at the folder's old or new path.
 * Both views then show the host's present files there, and nothing tells which of them went along. */
static int check_applied_moves(struct revert *revert, const struct stretch *stretch)
{
	const struct project *project = store_session(revert->store)->project;
	auto_view struct view *late = NULL;
	auto_differences struct differences held = { 0 };
	auto_differences struct differences done = { 0 };
	int r = view_open(revert->store, stretch->last + 1, &late);

	if (r == 0)
		r = view_differences(late, DIFFERENCES_WITH_UNCHANGED, &held)
			    ?: view_between(revert->early, late, &done);
	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		if (!item->after->id || !is_moved_folder(item->after, item->path) ||
		    (revert->turn && is_spared(revert, item)))
			continue;

		auto_free char *from =
			moves_follow(&revert->own_moves, stretch->last + 1, stretch->first, item->path);
		const struct difference *arrival = differences_find(&done, item->path);
		const struct record *now;
		const struct record *left;

		r = edit_stat(revert->edit, item->path, &now) ?: view_stat(late, from, &left);
		if (r != 0 || streq(from, item->path) || !is_applied_move(revert, item, now) ||
		    (!left->mode && arrival && !arrival->before->mode))
			continue;

		auto_free char *old = project_show_path(project, from);
		auto_free char *new = project_show_path(project, item->path);
		r = fail(-EDECISION,
			 "cannot take back the applied move of '%s' to '%s': other files were at '%s' too",
			 old, new, left->mode ? old : new);
		hint("nothing has changed; 'cowl undo' the apply first");
	}
	return r;
}

static int take_back_stretches(struct revert *revert)
{
	int r = edit_view(revert->edit, &revert->view);

	revert->git_summary = git_summary_open(revert->store, revert->view);
	while (r == 0 && revert->count) {
		struct stretch *stretch = &revert->stretches[revert->count - 1];

		if (revert->was_applied)
			r = find_moved_folders(revert, stretch->first)
				    ?: check_applied_moves(revert, stretch);
		if (r == 0)
			r = restore_each(revert->store, stretch->first, stretch->last + 1, take_back, revert);
		differences_free(&revert->moved);
		view_close(&revert->early);
		end_returns(revert);
		json_decref(stretch->paths);
		revert->count--;
	}
	return r;
}

/* @label is what the journal calls it, and @name what a message does. */
static int take_all_back(struct revert *revert, const char *label, const char *name)
{
	const struct journal_query query = { revert->turn ? revert->turn->from : 0,
					     .ops = OPS_THAT_CHANGE_FILES | OPS_THAT_EDIT };
	struct rewind_result *result = revert->result;

	revert->others = json_object();

	int r = journal_each(revert->store, &query, note_entry, revert);
	if (r < 0)
		return r;

	int64_t seq = edit_journal(revert->edit, &(struct journal_entry){ .op = OP_REVERT, .detail = label });
	r = seq < 0 ? (int)seq : take_back_stretches(revert);
	if (r < 0 || !result->conflicts.count)
		return r < 0 ? r : restore_commit(revert->store, revert->edit, seq, result);

	result->changed = 0;
	strings_sort_unique(&result->conflicts);
	r = fail(-EDECISION, "cannot revert %s: later changes build on it; nothing has changed", name);
	hint("revert the later %s first ('cowl blame PATH' names them), or 'cowl rollback' those paths",
	     revert->turn ? "turns" : "commands");
	return r;
}

int rewind_command(struct store *store, int64_t command, struct rewind_result *result)
{
	auto_with(revert_free) struct revert revert = { .store = store, .result = result };
	auto_free char *label = xformat("%" PRId64, command);
	auto_free char *name = xformat("command %s", label);

	return edit_begin(store, &revert.edit) ?: choose_commands(&revert, command)
					       ?: take_all_back(&revert, label, name);
}

int revert_turn_sparing(struct store *store, const struct turn *turn,
			bool (*stays)(const char *path, void *context), void *context,
			struct rewind_result *result)
{
	auto_with(revert_free) struct revert revert = {
		.store = store, .turn = turn, .stays = stays, .stays_context = context, .result = result
	};
	auto_free char *label = xformat(TURN_PREFIX "%" PRId64, turn->number);
	auto_free char *name = xformat("turn %" PRId64, turn->number);

	return edit_begin(store, &revert.edit) ?: take_all_back(&revert, label, name);
}
