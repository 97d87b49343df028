#include "tools/apply/select.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/session/current.h"
#include "lib/store/applied.h"
#include "tools/apply/plan.h"
#include "tools/changes/pathspec.h"

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->text_count; i++) {
		buf_free(selection->texts[i]);
		free(selection->texts[i]);
	}
	free(selection->texts);
	free(selection->picks);
	free(selection->unmatched);
	strings_free(&selection->other_roots);
}

struct filter {
	struct pathspec spec;
	bool has_paths;
	bool for_discard;
	bool home;
	bool ignored;
	bool all;
};

static void filter_free(struct filter *filter)
{
	pathspec_free(&filter->spec);
}

/* Whether a path that was typed is itself, or lies in, a place that is only taken when asked for. */
static bool aims_at(const struct filter *filter, const struct change *change, const struct project *project)
{
	for (size_t i = 0; i < filter->spec.count; i++) {
		const struct pathspec_item *item = &filter->spec.items[i];

		if (item->exclude)
			continue;
		if (change->area != AREA_PROJECT && !path_below(item->path, project->root))
			return true;
		if (change->folded && !item->pattern && strlen(item->path) >= change->folded &&
		    path_below(change->path, item->path))
			return true;
	}
	return false;
}

static bool is_in_area(const struct filter *filter, const struct change *change,
		       const struct project *project)
{
	if (change->area == AREA_GIT)
		return false;
	if (filter->all)
		return true;
	if (filter->home || filter->ignored)
		return change->area == AREA_HOME ? filter->home : change->ignored && filter->ignored;
	return change_is_committable(change) || filter->for_discard || aims_at(filter, change, project);
}

/* All below an ignored folder that was named is meant. */
static bool is_below_named(const char *named, const struct change *change)
{
	return named && path_below(change->path, named) && change->area != AREA_GIT;
}

static void add_picks(struct filter *filter, struct changes *changes, struct selection *selection,
		      bool any_area)
{
	const struct project *project = &changes->workspace->project;
	const char *named = NULL;
	bool drops_git = filter->for_discard && project->git_dir &&
			 pathspec_match(&filter->spec, project->git_common_dir) == PATHSPEC_NAMED;

	changes_foreach(change, changes) {
		bool goes_with_git = drops_git && path_below(change->path, project->git_common_dir);
		enum pathspec_match match = pathspec_match_change(&filter->spec, change);
		bool is_named =
			match == PATHSPEC_NAMED && !(change->area == AREA_GIT && change_is_folder(change));

		if (is_named && change->ignored && change_is_folder(change))
			named = change->path;
		if (is_named || goes_with_git ||
		    (match == PATHSPEC_COVERED &&
		     (is_in_area(filter, change, project) || is_below_named(named, change) ||
		      (any_area && change->area != AREA_GIT))))
			*array_push(selection->picks, selection->count) =
				(struct pick){ change, .named = is_named };
	}
}

/* A repository outside the project may hold commits and no changed file. A discard drops those commits. */
static void add_other_repositories(struct filter *filter, struct changes *changes,
				   struct selection *selection)
{
	const struct project *project = &changes->workspace->project;

	changes_foreach(change, changes) {
		auto_free char *git_dir =
			change->area == AREA_GIT ? project_other_git_dir(project, change->path) : NULL;
		auto_free char *root = git_dir && has_suffix(git_dir, "/.git") ? path_parent(git_dir)
									       : xstrdup_or_null(git_dir);

		if (!root ||
		    pathspec_match(&filter->spec, filter->for_discard ? git_dir : root) == PATHSPEC_NO)
			continue;
		if (filter->home ? !filter->all && !path_below(root, project->home)
				 : !filter->all && (filter->ignored || !filter->has_paths))
			continue;
		if (filter->for_discard)
			array_push(selection->picks, selection->count)->change = change;
		else if (!strings_has(&selection->other_roots, root))
			strings_add(&selection->other_roots, root);
	}
}

/* A dependency folder of which a part is excluded stays whole, in the session. */
static void drop_broken_folders(struct changes *changes, const struct pathspec *exclusions,
				struct selection *selection)
{
	auto_strings struct strings folders = { 0 };
	struct pathspec spec = *exclusions;
	size_t kept = 0;

	for (size_t i = 0; spec.count && i < changes->count; i++) {
		const struct change *change = &changes->items[i];

		if (change->ignored && change->folded && pathspec_match_change(&spec, change) == PATHSPEC_NO)
			strings_push(&folders, xstrndup(change->path, change->folded));
	}
	strings_sort_unique(&folders);
	for (size_t i = 0; i < selection->count; i++) {
		const struct change *change = selection->picks[i].change;
		auto_free char *folder = xstrndup(change->path, change->ignored ? change->folded : 0);

		if (!strings_has(&folders, folder))
			selection->picks[kept++] = selection->picks[i];
	}
	selection->count = kept;
}

static int check_paths_exist(const struct filter *filter, const struct changes *changes)
{
	for (size_t i = 0; i < filter->spec.count; i++) {
		const struct pathspec_item *item = &filter->spec.items[i];
		const struct record *record = NULL;

		if (item->exclude || item->used || item->pattern)
			continue;
		int r = view_stat(changes->workspace->view, item->path, &record);
		if (r == 0 && !record->mode && access(item->path, F_OK) < 0) {
			r = fail(-ENOENT, "'%s' matches nothing in the session or on your disk", item->typed);
			hint("'cowl status' lists the changes");
		}
		if (r < 0)
			return r;
	}
	return 0;
}

static int pick(const struct args *args, struct changes *changes, struct filter *filter,
		struct selection *selection)
{
	const struct project *project = &changes->workspace->project;
	auto_pathspec struct pathspec exclusions = { 0 };
	auto_strings struct strings excluded = { 0 };
	int r = pathspec_parse(project, args->words, &filter->spec);

	args_values(args, "exclude", &excluded);
	for (size_t i = 0; r == 0 && i < excluded.count; i++)
		r = pathspec_exclude(project, excluded.items[i], &filter->spec)
			    ?: pathspec_exclude(project, excluded.items[i], &exclusions);
	if (r < 0)
		return r;

	filter->has_paths = args->word_count;
	filter->home = args_has(args, "home");
	filter->ignored = args_has(args, "ignored");
	filter->all = args_has(args, "all");

	bool has_area = filter->home || filter->ignored;
	add_picks(filter, changes, selection, false);
	if (!selection->count && filter->has_paths && !has_area &&
	    pathspec_match(&filter->spec, project->root) == PATHSPEC_NO)
		add_picks(filter, changes, selection, true);
	add_other_repositories(filter, changes, selection);
	if (!filter->for_discard)
		drop_broken_folders(changes, &exclusions, selection);
	selection->whole_project =
		(filter->all || !has_area) &&
		(!filter->has_paths || pathspec_match(&filter->spec, project->root) != PATHSPEC_NO);
	return 0;
}

int select_changes(const struct args *args, struct changes *changes, bool for_discard,
		   struct selection *selection)
{
	auto_with(filter_free) struct filter filter = { .for_discard = for_discard };

	return pick(args, changes, &filter, selection) ?: check_paths_exist(&filter, changes);
}

bool selection_is_given(const struct args *args)
{
	return args->word_count || args_has(args, "home") || args_has(args, "ignored") ||
	       args_has(args, "exclude");
}

bool *picks_cover(struct changes *changes, const struct pick *picks, size_t count)
{
	const struct apply_request request = { picks, count };
	auto_plan struct plan plan = { changes, changes->workspace, &request, .transaction.op = OP_APPLY };
	bool *covered = xalloc(changes->count + 1);

	plan_choose(&plan);
	if (plan_restrict(&plan) < 0)
		error_clear();
	outcomes_foreach(outcome, &plan)
		covered[outcome->change - changes->items] |= outcome->chosen;
	return covered;
}

int select_shown(const struct args *args, struct changes *changes, struct selection *selection)
{
	auto_with(filter_free) struct filter filter = { 0 };
	int r = pick(args, changes, &filter, selection);

	if (r < 0)
		return r;

	auto_free bool *covered = picks_cover(changes, selection->picks, selection->count);
	bool takes_commits = selection->whole_project || selection->other_roots.count;
	for (size_t i = 0; i < selection->count; i++)
		covered[selection->picks[i].change - changes->items] = true;
	changes_foreach(change, changes) {
		/* Apply takes hooks only by name, but their folder can be looked at. */
		change->unselected = !covered[change - changes->items] &&
				     !(change->area == AREA_GIT && change->listed && !selection->count &&
				       !selection->whole_project && filter.has_paths &&
				       pathspec_match_change(&filter.spec, change));
		change->listed = !change->unselected &&
				 (change->listed || (change->routine && !change_is_folder(change)));
		takes_commits |= !change->unselected && change_is_versioned(change);
	}
	selection->unmatched = xstrdup_or_null(pathspec_unused(&filter.spec));
	return takes_commits;
}

static int has_project_changes(const char *root, const char *name)
{
	auto_workspace struct workspace workspace = { 0 };
	auto_changes struct changes changes = { 0 };
	int r = workspace_open_named(root, name, &workspace);

	if (r == 0 && !store_is_applied(workspace.store))
		r = changes_load(&workspace, CHANGES_UNINSPECTED | CHANGES_NO_RENAMES, &changes);
	for (size_t i = 0; r == 0 && i < changes.count; i++)
		r = change_is_committable(&changes.items[i]) && changes.items[i].listed;
	return r;
}

int check_one_session(const struct args *args, const struct workspace *workspace)
{
	auto_strings struct strings names = { 0 };
	auto_buf struct buf pending = { 0 };
	size_t count = 0;
	int r = args_has(args, "session") || session_is_chosen(workspace->session)
			? 0
			: session_list(&workspace->project, &names);

	for (size_t i = 0; r == 0 && names.count > 1 && i < names.count; i++)
		if (has_project_changes(workspace->project.root, names.items[i]) > 0)
			buf_printf(&pending, "%s%s", count++ ? ", " : "", names.items[i]);
	if (r < 0 || count < 2)
		return r;
	r = fail(-EUSAGE, "several sessions have pending changes: %s", pending.data);
	hint("say which with -s NAME or 'cowl switch NAME'; 'cowl list' describes them");
	return r;
}
