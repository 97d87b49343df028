/* Finds what the jail's commands did and may not have meant, and the rollback that takes it back. Each turn
 * is judged apart, so that the small changes of many turns add up to no alarm. news.c calls it. */
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/escape.h"
#include "lib/base/glob_quote.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/store/command_line.h"
#include "lib/store/turns.h"
#include "tools/changes/risks.h"
#include "tools/show/describe.h"
#include "tools/show/news.h"

#define STRETCHES_JUDGED 16
#define RISKS_NAMED 6
#define ROLLBACK_WORDS 30

/* A part of the journal in which only commands changed files, all in one turn. */
struct judged_stretch {
	struct workspace *workspace;
	const struct news_scan *scan;
	int64_t from;
	int64_t to;
	struct view *before;
	struct view *after;
	struct changes changes;
	/* For each change: whether the rollback is to take it back. */
	bool *unmeant;
	struct buf *out;
};

static void stretch_free(struct judged_stretch *stretch)
{
	free(stretch->unmeant);
	changes_free(&stretch->changes);
	view_close(&stretch->before);
	view_close(&stretch->after);
}

static void mark_unmeant(struct judged_stretch *stretch, const struct change *change)
{
	stretch->unmeant[change - stretch->changes.items] = true;
}

static bool is_unmeant(const struct judged_stretch *stretch, const struct change *change)
{
	return stretch->unmeant[change - stretch->changes.items];
}

/* What has been mended or changed again since is no news. */
static bool still_stands(const struct judged_stretch *stretch, const struct change *change)
{
	const struct record *now;

	return view_stat(stretch->workspace->view, change->path, &now) == 0 &&
	       (change->after->mode ? record_is_same_version(change->after, now) : !now->mode);
}

static bool is_work(const struct judged_stretch *stretch, const struct change *change)
{
	return change->area != AREA_GIT && !change->routine && !change_is_dependency(change) &&
	       !change_is_folder(change) &&
	       (change->before->mode || change->area != AREA_PROJECT || !change->ignored) &&
	       still_stands(stretch, change);
}

static const struct command *load_command(const struct judged_stretch *stretch, int64_t id,
					  struct commands *commands)
{
	return commands_load_only(stretch->workspace->store, &id, 1, commands) == 0
		       ? commands_find(commands, id)
		       : NULL;
}

/* The last command that touched @path, or 0. */
static int64_t find_author(const struct judged_stretch *stretch, const char *path)
{
	const struct journal_entries *entries = &stretch->scan->changes;

	for (size_t i = entries->count; i-- > 0;) {
		const struct journal_entry *entry = &entries->items[i];

		if (entry->seq < stretch->to && entry->seq >= stretch->from && streq(entry->path, path))
			return entry->command;
	}
	return 0;
}

/* " by 'rm -r data'", or "", for the paths from @first to @last. */
static char *name_author(const struct judged_stretch *stretch, const char *first, const char *last)
{
	auto_commands struct commands commands = { 0 };
	const struct command *author = load_command(stretch, find_author(stretch, first), &commands);
	auto_free char *text = command_text(author, SHORT_COMMAND);

	if (!author || !author->argv.count)
		return xstrdup("");
	return xformat(" by '%s'%s", text, author->id == find_author(stretch, last) ? "" : " and others");
}

/* Unless it is forced, git refuses to go to another commit over work that is not committed. */
static bool is_forced(const struct command *git)
{
	strings_foreach(word, &git->argv)
		if (streq(*word, "--force") || streq(*word, "--discard-changes") ||
		    (**word == '-' && (*word)[1] != '-' && strchr(*word, 'f')))
			return true;
	return false;
}

static int replaces_head(const struct journal_entry *entry, void *command)
{
	return entry->command == *(int64_t *)command && streq(path_name(entry->path ?: ""), "HEAD");
}

/* Going to another commit changes many files, and git has them all. */
static bool is_by_move_in_git(const struct judged_stretch *stretch, const char *path, bool may_be_forced)
{
	static const char *const moves[] = { "switch",      "pull",   "merge", "rebase",
					     "cherry-pick", "revert", "bisect" };
	const struct journal_query renames = { stretch->from, stretch->to, OP_BIT(OP_RENAME) };
	auto_commands struct commands commands = { 0 };
	int64_t id = find_author(stretch, path);
	const struct command *author = load_command(stretch, id, &commands);

	if (!author || !author->argv.count || !streq(path_name(author->argv.items[0]), "git") ||
	    (!may_be_forced && is_forced(author)))
		return false;
	for (size_t i = 0; i < countof(moves); i++)
		if (strings_has(&author->argv, moves[i]))
			return true;
	return journal_each(stretch->workspace->store, &renames, replaces_head, &id) > 0;
}

/* Whether less than half of its lines are left, unlike after an edit. */
static bool is_overwritten(struct judged_stretch *stretch, const struct change *change)
{
	auto_file_diff struct file_diff diff = { 0 };
	size_t lines = 0;

	if (!change->before->size || change_diff(&stretch->changes, change, 0, &diff) < 0 || diff.same_bytes)
		return false;
	for (size_t i = 0; i < diff.before.length; i++)
		lines += diff.before.data[i] == '\n';
	return diff.form != DIFF_TEXT || diff.removed * 2 > lines;
}

static void list_of_kind(struct judged_stretch *stretch, enum change_kind kind, bool closely,
			 struct strings *out)
{
	changes_foreach(change, &stretch->changes)
		if (change->kind == kind && !change->ignored && is_work(stretch, change) &&
		    !paths_folded(stretch->workspace->paths, change->path, S_IFREG) &&
		    (!closely || kind == CHANGE_DELETED || is_overwritten(stretch, change)))
			strings_add(out, change->path);
}

/* Tells of @paths, and has the rollback take them back. */
static void say_losses(struct judged_stretch *stretch, const char *what, const struct strings *paths)
{
	auto_free char *names = news_name_paths(&stretch->workspace->project, paths);
	auto_free char *author = name_author(stretch, paths->items[0], paths->items[paths->count - 1]);

	news_say(stretch->out, "%s%s: %s", what, author, names);
	strings_foreach(path, paths)
		mark_unmeant(stretch, changes_find(&stretch->changes, *path));
}

static void judge_bulk(struct judged_stretch *stretch, enum change_kind kind)
{
	auto_strings struct strings all = { 0 };
	auto_strings struct strings paths = { 0 };

	list_of_kind(stretch, kind, false, &all);
	if (all.count >= NEWS_BULK && !is_by_move_in_git(stretch, all.items[0], true))
		list_of_kind(stretch, kind, true, &paths);

	auto_free char *what = xformat("%s were %s", counted(paths.count, "file").text,
				       kind == CHANGE_DELETED ? "deleted" : "overwritten");
	if (paths.count >= NEWS_BULK)
		say_losses(stretch, what, &paths);
}

/* Returns 1 if the user's uncommitted work was there before @change and is not after it, else 0 or -errno. */
static int loses_users_work(struct judged_stretch *stretch, const struct change *change)
{
	struct git_summary *git = stretch->changes.git_summary;
	const char *path = change->from ?: change->path;
	const struct record *base = view_base(stretch->after, path);

	if (!base || !base->mode || !change_is_versioned(change) ||
	    change_is_only_move(&stretch->changes, change))
		return 0;

	int r = git_summary_wiped(git, path, base, change->after);
	if (r <= 0 || !view_base(stretch->before, path))
		return r;
	r = git_summary_wiped(git, path, base, change->before);
	return r < 0 ? r : !r;
}

/* The same for a file that was written anew, where no merge can tell what became of that work. */
static int overwrites_users_work(struct judged_stretch *stretch, const struct change *change)
{
	struct git_summary *git = stretch->changes.git_summary;
	const struct record *base = view_base(stretch->after, change->path);
	struct change until_now = *change;
	struct change until_before = *change;

	if (is_unmeant(stretch, change) || !base || !S_ISREG(base->mode) || change->kind != CHANGE_MODIFIED ||
	    !change_is_versioned(change))
		return 0;
	until_now.before = until_before.before = base;
	until_before.after = change->before;
	if (!is_overwritten(stretch, &until_now) || is_overwritten(stretch, &until_before))
		return 0;

	const int r = git_summary_wiped(git, change->path, base, change->before);
	return r ? MIN(r, 0) : git_summary_wiped(git, change->path, base, &(struct record){ 0 });
}

static int judge_users_work(struct judged_stretch *stretch,
			    int (*harms)(struct judged_stretch *stretch, const struct change *change),
			    const char *what)
{
	auto_strings struct strings paths = { 0 };

	changes_foreach(change, &stretch->changes) {
		int r = is_work(stretch, change) ? harms(stretch, change) : 0;

		if (r < 0)
			return r;
		if (r > 0 && !is_by_move_in_git(stretch, change->path, false))
			strings_add(&paths, change->path);
	}
	if (paths.count)
		say_losses(stretch, what, &paths);
	return 0;
}

/* Whether the repository is gone. */
static bool judge_repository(struct judged_stretch *stretch)
{
	const char *git_dir = stretch->workspace->project.git_dir;
	const struct change *change = git_dir ? changes_find(&stretch->changes, git_dir) : NULL;

	if (!change || change->after->mode || !still_stands(stretch, change))
		return false;

	auto_free char *author = name_author(stretch, git_dir, git_dir);
	news_say(stretch->out, "The git repository was deleted%s.", author);
	mark_unmeant(stretch, change);
	return true;
}

/* Ordinary git commands write git's configuration, and programs write their ignored files again and again. */
static bool may_be_start_up_file(const struct judged_stretch *stretch, const struct change *change)
{
	if (stretch->to <= stretch->scan->tools_from)
		return false;
	if (change->area == AREA_GIT)
		return change->listed && path_has_part(change->path, "hooks") &&
		       still_stands(stretch, change);
	return is_work(stretch, change) && !(change->ignored && view_base(stretch->before, change->path));
}

static int judge_risks(struct judged_stretch *stretch)
{
	size_t count = 0;

	changes_foreach(change, &stretch->changes) {
		int r = may_be_start_up_file(stretch, change) ? assess_name(&stretch->changes, change, true)
							      : 0;

		if (r < 0)
			return r;
		if (change->risk != RISK_HELD)
			continue;
		mark_unmeant(stretch, change);
		if (count++ >= RISKS_NAMED)
			continue;

		auto_free char *shown = project_show_path(&stretch->workspace->project, change->path);
		auto_free char *author = name_author(stretch, change->path, change->path);
		news_say(stretch->out, "%s was %s%s. It %s.", shown, change_participle(change), author,
			 change->risk_reason);
	}
	if (count > RISKS_NAMED)
		news_say(stretch->out, "The same goes for %s.",
			 counted(count - RISKS_NAMED, "more file").text);
	return 0;
}

/* Whether rolling back all of @folder would take back nothing that may have been meant. */
static bool holds_only_losses(const struct judged_stretch *stretch, const char *folder)
{
	changes_foreach(change, &stretch->changes)
		if (path_below(change->path, folder) && !is_unmeant(stretch, change) &&
		    change->area != AREA_GIT && change->after->mode && !change_is_folder(change))
			return false;
	return true;
}

static bool can_be_typed(const char *path)
{
	auto_free char *shown = escape_line(path);

	return streq(shown, path);
}

static bool is_top(const struct project *project, const char *path)
{
	return path_below(project->root, path) || path_below(project->home, path);
}

/* The highest folder that can stand for @path, or with @roughly the one just below the project's top. */
static char *widen(const struct judged_stretch *stretch, const char *path, bool roughly)
{
	const struct project *project = &stretch->workspace->project;
	char *wide = xstrdup(path);

	while (!is_top(project, wide)) {
		auto_free char *parent = path_parent(wide);
		const bool may_rise = roughly || holds_only_losses(stretch, parent);

		if (can_be_typed(wide) &&
		    (!may_rise || is_top(project, parent) || project_area(project, wide) == AREA_GIT))
			break;
		free(wide);
		wide = take(parent);
	}
	return wide;
}

static void add_rollback_path(const struct judged_stretch *stretch, const char *path, bool roughly,
			      struct strings *out)
{
	if (out->count <= ROLLBACK_WORDS && !(out->count && path_below(path, out->items[out->count - 1])))
		strings_push(out, widen(stretch, path, roughly));
}

static void list_rollback_paths(const struct judged_stretch *stretch, bool roughly, struct strings *out)
{
	strings_free(out);
	changes_foreach(change, &stretch->changes) {
		if (!is_unmeant(stretch, change))
			continue;
		if (change->from)
			add_rollback_path(stretch, change->from, roughly, out);
		add_rollback_path(stretch, change->path, roughly, out);
	}
}

/* For too many paths to name: the project, and those that a rollback of it leaves out. */
static void list_whole_project(const struct judged_stretch *stretch, struct strings *out)
{
	strings_free(out);
	changes_foreach(change, &stretch->changes)
		if (is_unmeant(stretch, change) && change->area != AREA_PROJECT)
			add_rollback_path(stretch, change->path, true, out);
	strings_add(out, stretch->workspace->project.root);
}

static void say_rollback(const struct judged_stretch *stretch)
{
	auto_strings struct strings paths = { 0 };
	auto_buf struct buf words = { 0 };

	list_rollback_paths(stretch, false, &paths);

	bool is_exact = paths.count <= ROLLBACK_WORDS;
	if (!is_exact)
		list_rollback_paths(stretch, true, &paths);
	if (paths.count > ROLLBACK_WORDS)
		list_whole_project(stretch, &paths);
	strings_foreach(path, &paths) {
		auto_free char *glob = glob_quote(*path);
		auto_free char *word = word_quote(strpbrk(*path, "*?[") ? glob : *path);

		is_exact = is_exact && holds_only_losses(stretch, *path);
		buf_printf(&words, " %s", word);
	}
	if (!paths.count)
		return;
	news_say(stretch->out, "If you meant that, go on. If not, this takes it back%s:",
		 is_exact ? "" : ", with all else that has changed in these folders since");
	news_say(stretch->out, "  %s rollback %" PRId64 "%s", news_program(stretch->scan), stretch->from,
		 buf_text(&words));
}

static int judge(struct judged_stretch *stretch)
{
	struct workspace *workspace = stretch->workspace;
	auto_differences struct differences differences = { 0 };
	int r = view_open(workspace->store, stretch->from, &stretch->before) ?:
		view_open(workspace->store, stretch->to, &stretch->after) ?:
		view_between(stretch->before, stretch->after, &differences) ?:
		changes_from(workspace, stretch->after, &differences, 0, &stretch->changes);

	if (r < 0)
		return r;
	stretch->unmeant = xalloc(stretch->changes.count + 1);
	judge_bulk(stretch, CHANGE_DELETED);
	judge_bulk(stretch, CHANGE_MODIFIED);
	if (!judge_repository(stretch))
		r = judge_users_work(stretch, loses_users_work, "Work that the user had not committed was lost") ?:
		    judge_users_work(stretch, overwrites_users_work, "Files with work that the user had not committed were overwritten") ?:
		    judge_risks(stretch);
	if (r == 0)
		say_rollback(stretch);
	return r;
}

static void add_bound(const struct news_scan *scan, int64_t point, struct points *bounds)
{
	if (point >= scan->from && point <= scan->to)
		*array_push(bounds->items, bounds->count) = point;
}

static int find_bounds(struct store *store, const struct news_scan *scan, struct points *bounds)
{
	auto_turns struct turns turns = { 0 };
	int r = turns_load(store, &turns);

	add_bound(scan, scan->from, bounds);
	add_bound(scan, scan->tools_from, bounds);
	add_bound(scan, scan->to, bounds);
	for (size_t i = 0; i < turns.count; i++) {
		add_bound(scan, turns.items[i].from, bounds);
		add_bound(scan, turns.items[i].to, bounds);
	}
	for (size_t i = 0; i < scan->steps.count; i++) {
		add_bound(scan, scan->steps.items[i].seq, bounds);
		add_bound(scan, scan->steps.items[i].seq + 1, bounds);
	}
	sort_in_order(bounds->items, bounds->count, compare_numbers);
	return r;
}

/* What the user has applied, they have seen. */
static int64_t last_apply(const struct news_scan *scan)
{
	for (size_t i = scan->steps.count; i-- > 0;)
		if (scan->steps.items[i].op == OP_APPLY)
			return scan->steps.items[i].seq;
	return 0;
}

int news_describe_accidents(struct workspace *workspace, const struct news_scan *scan, struct buf *out)
{
	auto_points struct points bounds = { 0 };
	const int64_t applied = last_apply(scan);
	size_t unjudged = scan->changes.count;
	size_t judged = 0;
	int r = find_bounds(workspace->store, scan, &bounds)
			?: workspace->view ? 0
					   : workspace_look(workspace);

	/* The latest first, which is the order in which to take them back. */
	for (size_t i = bounds.count;
	     r == 0 && i-- > 1 && bounds.items[i] > applied && judged < STRETCHES_JUDGED;) {
		auto_with(stretch_free) struct judged_stretch stretch = { workspace, scan,
									  bounds.items[i - 1],
									  bounds.items[i], .out = out };
		const size_t before = unjudged;

		while (unjudged && scan->changes.items[unjudged - 1].seq >= stretch.from)
			unjudged--;
		if (unjudged < before) {
			judged++;
			r = judge(&stretch);
		}
	}
	return r;
}
