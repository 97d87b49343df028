#include "tools/changes/changes.h"

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/changes/conflict.h"
#include "tools/changes/corrected.h"
#include "tools/changes/ignore.h"
#include "tools/changes/mere_answers.h"
#include "tools/changes/moves.h"
#include "tools/changes/past.h"
#include "tools/changes/risks.h"
#include "tools/git/process.h"
#include "tools/ui/terminal.h"

/* What a plain apply would commit is folded only if it is more new files than anyone would read. */
#define UNIGNORED_FOLD_MINIMUM 100
/* When skimming, further ignored files are judged by name and mode alone. */
#define IGNORED_INSPECTED 500
/* How many renames in the journal are tried, for all deleted files together. */
#define MOVES_TRIED 2000000

const char *change_kind_name(enum change_kind kind)
{
	static const char *const names[] = { "added", "modified", "deleted", "renamed", "mode", "type" };

	return names[kind];
}

bool change_is_folder(const struct change *change)
{
	mode_t before = change->before->mode;
	mode_t after = change->after->mode;

	return (!before || S_ISDIR(before)) && (!after || S_ISDIR(after));
}

struct change *changes_find(const struct changes *changes, const char *path)
{
	return find_by_path(changes->items, changes->count, path);
}

void change_add_risk(struct changes *changes, struct change *change, enum risk risk, const char *format, ...)
{
	if (risk <= change->risk)
		return;
	char *reason = xformat_rest(format, format);

	strings_push(&changes->texts, reason);
	change->risk = risk;
	change->risk_reason = reason;
	if (risk == RISK_FLAGGED && change_is_dependency(change))
		return;
	change->listed = !change->unselected;
	change->routine = false;
}

static enum change_kind kind_of(struct store *store, const struct record *before, const struct record *after)
{
	if (!before->mode)
		return CHANGE_ADDED;
	if (!after->mode)
		return CHANGE_DELETED;
	if ((before->mode ^ after->mode) & S_IFMT)
		return CHANGE_TYPE;
	if (before->mode == after->mode && content_equal(&before->xattrs, &after->xattrs))
		return CHANGE_MODIFIED;

	bool same = !record_has_bytes(after) ||
		    (after->flags & RECORD_ON_HOST && host_id_same_content(&after->host, &before->host)) ||
		    record_same_content(store, before, after) == 1;
	return same ? CHANGE_MODE : CHANGE_MODIFIED;
}

/* What follows the git directory in @path. */
static const char *inside_git_directory(const struct project *project, const char *path)
{
	const char *rest = project->git_dir ? path_below(path, project->git_common_dir) : NULL;

	if (!rest && project->git_dir)
		rest = path_below(path, project->git_dir);
	auto_free char *other = rest ? NULL : project_other_git_dir(project, path);
	if (rest || other)
		return rest ?: path_below(path, other);
	rest = path_below(path, project->root) ? strstr(path + strlen(project->root) - 1, "/.git/") : NULL;
	return rest ? rest + strlen("/.git/") : "";
}

static bool is_hook_or_configuration(const struct project *project, const struct change *change)
{
	static const char *const names[] = { "config", "config.worktree", "commondir", "hooks" };
	const char *inside = inside_git_directory(project, change->path);

	if (change_is_folder(change) || path_has_part(inside, "refs") || has_suffix(inside, ".sample"))
		return false;
	for (size_t i = 0; i < countof(names); i++)
		if (path_has_part(inside, names[i]))
			return true;
	return !*inside || has_suffix(inside, "info/attributes") || has_suffix(inside, "info/alternates");
}

/* Whether @path is in the git directory of a clone that a tool keeps for itself. */
static bool is_in_tools_clone(const struct changes *changes, const char *path)
{
	const char *git_dir = strstr(path, "/.git/") ?: strrchr(path, '/');
	auto_free char *root = xstrndup(path, git_dir > path ? (size_t)(git_dir - path) : 1);

	return view_is_tool_data(changes->view, root, S_IFDIR);
}

/* Spares the rules for all but the first of a dependency folder's many files. */
static bool continues_fold(const struct changes *changes, const struct change *change)
{
	size_t length = change > changes->items ? change[-1].folded : 0;

	return length && strncmp(change->path, change[-1].path, length) == 0 && change->path[length] == '/' &&
	       change[-1].area == AREA_PROJECT && !strcasestr(change->path + length, "/.git");
}

static int classify(struct changes *changes, struct ignores *ignores, struct change *change)
{
	const struct workspace *workspace = changes->workspace;
	mode_t mode = change->after->mode ? change->after->mode : change->before->mode;
	bool same_fold = continues_fold(changes, change);

	change->kind = kind_of(workspace->store, change->before, change->after);
	change->area = same_fold ? AREA_PROJECT : project_area(&workspace->project, change->path);
	if (change->area == AREA_GIT) {
		change->listed = is_hook_or_configuration(&workspace->project, change) &&
				 !is_in_tools_clone(changes, change->path);
		return 0;
	}

	change->folded = same_fold ? change[-1].folded : paths_folded(workspace->paths, change->path, mode);
	change->routine = change->area != AREA_PROJECT && paths_routine(workspace->paths, change->path, mode);
	change->listed = !change->routine;
	if (change->area != AREA_PROJECT) {
		int r = change->folded || change->routine
				? 0
				: ignores_versions(ignores, change->path, S_ISDIR(mode),
						   !change->before->mode);

		change->in_other_repository = r > 0;
		return r < 0 ? r : 0;
	}

	int r = ignores_check(ignores, change->path, S_ISDIR(mode), !change->before->mode);
	change->ignored = r > 0;
	return r < 0 ? r : 0;
}

static void unlist_filled_folders(struct changes *changes)
{
	for (struct change *change = changes->items; change + 1 < changes->items + changes->count; change++)
		if (change_is_folder(change) && change->kind != CHANGE_MODE &&
		    path_below(change[1].path, change->path))
			change->listed = false;
}

bool change_is_committable(const struct change *change)
{
	return change->area == AREA_PROJECT && !change->ignored;
}

bool change_is_versioned(const struct change *change)
{
	return change_is_committable(change) || change->in_other_repository;
}

/* A folder named like a cache may well hold sources. */
static void unfold_sources(struct changes *changes)
{
	struct change *const last = changes->items + changes->count;

	for (struct change *first = changes->items, *end; first < last; first = end) {
		size_t length = first->folded;
		size_t added = 0;

		for (end = first;
		     end < last && end->folded == length && !strncmp(end->path, first->path, length); end++)
			added += change_is_committable(end) && end->kind == CHANGE_ADDED;
		for (struct change *change = first; change < end; change++)
			if (change_is_committable(change) &&
			    (change->kind != CHANGE_ADDED || added < UNIGNORED_FOLD_MINIMUM))
				change->folded = 0;
	}
}

struct departure {
	struct change *change;
	UT_hash_handle hh;
};

static bool can_pair(const struct change *old, const struct change *new)
{
	return old->kind == CHANGE_DELETED && old->area == new->area && old->area != AREA_GIT &&
	       old->ignored == new->ignored && old->routine == new->routine && !old->folded == !new->folded &&
	       !((old->before->mode ^ new->after->mode) & S_IFMT);
}

static struct change *find_source(const struct changes *changes, struct departure *by_node,
				  const struct record *after)
{
	struct departure *departure;

	HASH_FIND(hh, by_node, &after->id, sizeof(after->id), departure);
	if (departure)
		return departure->change;
	return after->origin ? changes_find(changes, after->origin) : NULL;
}

static void pair(struct change *old, struct change *new)
{
	new->kind = old->kind = CHANGE_RENAMED;
	new->from = old->path;
	new->before = old->before;
}

/* Saving a moved file by replacing it leaves nothing of its origin, except in the journal. */
static void pair_by_journal(struct changes *changes)
{
	const struct journal_query renames = { changes->since, changes->until, OP_BIT(OP_RENAME) };
	auto_moves struct moves moves = { 0 };
	size_t followed = 0;

	changes_foreach(old, changes) {
		if (old->kind != CHANGE_DELETED || !change_is_versioned(old) || !S_ISREG(old->before->mode))
			continue;
		if (!followed++ && journal_each(changes->workspace->store, &renames, moves_add, &moves) < 0)
			error_clear();
		if (followed * moves.count > MOVES_TRIED)
			return;

		auto_free char *path = moves_follow(&moves, 0, INT64_MAX, old->path);
		struct change *moved = changes_find(changes, path);
		if (moved && moved->kind == CHANGE_ADDED && !moved->after->origin && can_pair(old, moved))
			pair(old, moved);
	}
}

/* Pairs by node, which tells between two points, or else by the host file that one began as. */
static void pair_renames(struct changes *changes)
{
	auto_free struct departure *departures = xalloc((changes->count + 1) * sizeof(*departures));
	struct change *const last = changes->items + changes->count;
	struct departure *by_node = NULL;
	size_t kept = 0;

	for (struct change *old = changes->items; old < last; old++)
		if (old->kind == CHANGE_DELETED && old->before->id && record_has_bytes(old->before)) {
			struct departure *departure = &departures[old - changes->items];

			departure->change = old;
			HASH_ADD_KEYPTR(hh, by_node, &old->before->id, sizeof(old->before->id), departure);
		}
	for (struct change *new = changes->items; new < last; new ++) {
		bool arrived = new->kind == CHANGE_ADDED &&record_has_bytes(new->after);
		struct change *old = arrived ? find_source(changes, by_node, new->after) : NULL;

		if (old && can_pair(old, new))
			pair(old, new);
	}
	HASH_CLEAR(hh, by_node);
	pair_by_journal(changes);
	for (struct change *change = changes->items; change < last; change++)
		if (change->kind != CHANGE_RENAMED || change->from)
			changes->items[kept++] = *change;
	changes->count = kept;
}

static int list_changes(struct changes *changes, const struct differences *differences,
			enum changes_flags flags)
{
	auto_ignores struct ignores own = { changes->workspace, changes->view, changes->git_summary };
	struct ignores *ignores = changes->ignores ?: &own;

	changes->items = xalloc((differences->count + 1) * sizeof(*changes->items));
	for (size_t i = 0; i < differences->count; i++) {
		const struct difference *difference = &differences->items[i];
		struct change *change = &changes->items[changes->count++];

		*change = (struct change){ difference->path, NULL, difference->before, difference->after };
		int r = classify(changes, ignores, change);
		if (r < 0)
			return r;
	}

	int r = drop_mere_answers(changes);
	if (r < 0)
		return r;
	unlist_filled_folders(changes);
	unfold_sources(changes);
	if (!(flags & CHANGES_NO_RENAMES))
		pair_renames(changes);
	return 0;
}

int changes_from(struct workspace *workspace, struct view *view, const struct differences *differences,
		 enum changes_flags flags, struct changes *ret)
{
	*ret = (struct changes){ workspace, view, git_summary_open(workspace->store, view) };

	int r = list_changes(ret, differences, flags);
	if (r < 0)
		changes_free(ret);
	return r;
}

bool change_is_only_move(const struct changes *changes, const struct change *change)
{
	return change->from &&
	       record_same_content(changes->workspace->store, change->before, change->after) == 1;
}

int change_inspect(struct changes *changes, struct change *change)
{
	if (change->inspected)
		return 0;
	change->inspected = true;
	if (change->area == AREA_GIT && !change->listed)
		return 0;

	int r = compare_with_host(changes, change);
	if (r >= 0)
		r = assess_name(changes, change, false);
	return r < 0 ? r : assess_content(changes, change);
}

static int skim(struct changes *changes, struct change *change, bool holds_only, bool with_content)
{
	int r = assess_name(changes, change, holds_only);

	if (r == 0 && change->risk > (change_is_dependency(change) ? RISK_FLAGGED : RISK_NONE))
		return change_inspect(changes, change);
	return r == 0 && with_content ? assess_content(changes, change) : r;
}

static int inspect_all(struct changes *changes, enum changes_flags flags)
{
	auto_progress struct progress progress = { "Checking changes", changes->count };
	const bool holds_only = flags & CHANGES_HOLDS_ONLY;
	size_t ignored = 0;
	int r = 0;

	for (struct change *change = changes->items; r >= 0 && change < changes->items + changes->count;
	     change++) {
		if (flags & CHANGES_SKIM_FOLDED && change_is_dependency(change))
			r = skim(changes, change, holds_only, !holds_only);
		else if (flags & CHANGES_SKIM_FOLDED && change->ignored && ++ignored > IGNORED_INSPECTED)
			r = skim(changes, change, holds_only, false);
		else
			r = change_inspect(changes, change);
		progress_advance(&progress, 1);
	}
	return r;
}

int changes_load(struct workspace *workspace, enum changes_flags flags, struct changes *ret)
{
	int r = git_check_user_files(&workspace->project) ?: workspace->view ? 0 : workspace_look(workspace);
	if (r < 0)
		return r;

	*ret = (struct changes){ workspace, workspace->view,
				 git_summary_open(workspace->store, workspace->view) };
	r = view_differences(workspace->view, 0, &ret->differences) ?: changes_correct(ret) ?: past_correct(ret);
	if (r == 0)
		r = list_changes(ret, &ret->differences, flags);
	if (r == 0 && !(flags & CHANGES_UNINSPECTED))
		r = inspect_all(ret, flags);
	if (r < 0)
		changes_free(ret);
	return r;
}

static int assess_all(struct changes *changes)
{
	size_t ignored = 0;
	int r = 0;

	inspector_restart(changes);
	for (struct change *change = changes->items; r >= 0 && change < changes->items + changes->count;
	     change++) {
		const bool skims =
			change_is_dependency(change) || (change->ignored && ++ignored > IGNORED_INSPECTED);

		change->inspected = true;
		if (change->area != AREA_GIT || change->listed)
			r = assess_name(changes, change, true) ?: skims ? 0 : assess_content(changes, change);
	}
	return r;
}

int changes_refill(struct changes *changes, const struct differences *differences, bool rules_differ)
{
	if (!changes->ignores) {
		changes->ignores = xalloc(sizeof(*changes->ignores));
		*changes->ignores =
			(struct ignores){ changes->workspace, changes->view, changes->git_summary };
	}
	if (rules_differ)
		ignores_free(changes->ignores);
	free(take(changes->items));
	changes->count = 0;

	return list_changes(changes, differences, 0) ?: assess_all(changes);
}

void changes_free(struct changes *changes)
{
	if (changes->ignores)
		ignores_free(changes->ignores);
	free(changes->ignores);
	inspector_free(&changes->inspector);
	git_summary_close(&changes->git_summary);
	differences_free(&changes->differences);
	strings_free(&changes->texts);
	strings_free(&changes->commit_conflicts);
	free(changes->commit_risks);
	strings_free(&changes->void_folders);
	free(changes->items);
	*changes = (struct changes){ 0 };
}
