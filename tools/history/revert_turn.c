/* Reverts a turn, for rewind.h. Nearly every turn builds, runs git and writes the agent's own state, so later
 * turns always build on those files. They must not block the revert of the user's own: where they conflict,
 * they stay. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "tools/changes/ignore.h"
#include "tools/history/revert.h"

struct spared_paths {
	const struct project *project;
	/* A git directory is taken back whole or not at all. */
	bool git;
	bool had_refs;
	/* Sorted. */
	struct strings ignored;
};

static void spared_paths_free(struct spared_paths *spared)
{
	strings_free(&spared->ignored);
}

/* Hooks and settings are like any other file: they are what a user may want to be rid of. */
static bool is_gits_own(const struct project *project, const char *path)
{
	const char *name = path_name(path);
	auto_free char *folder = path_parent(path);

	return project_area(project, path) == AREA_GIT && !streq(name, "config") &&
	       !streq(name, "config.worktree") && !streq(path_name(folder), "hooks");
}

static bool stays(const char *path, void *context)
{
	struct spared_paths *spared = context;

	if (spared->git && is_gits_own(spared->project, path)) {
		spared->had_refs |= strstr(path, "/refs/") != NULL;
		return true;
	}
	return find_by_text(spared->ignored.items, spared->ignored.count, path) != NULL;
}

static int choose_spared(struct store *store, const struct strings *conflicts, struct spared_paths *spared)
{
	const struct workspace workspace = { *spared->project, store_session(store), store };
	auto_view struct view *view = NULL;
	int64_t now;

	int r = store_now(store, &now) ?: view_open(store, now, &view);
	auto_with(git_summary_close) struct git_summary *git_summary = git_summary_open(store, view);
	auto_ignores struct ignores ignores = { &workspace, view, git_summary };
	for (size_t i = 0; r >= 0 && i < conflicts->count; i++) {
		const char *path = conflicts->items[i];

		if (is_gits_own(spared->project, path)) {
			spared->git = true;
			continue;
		}
		r = project_area(spared->project, path) == AREA_PROJECT
			    ? ignores_check(&ignores, path, false, false)
			    : 0;
		if (r > 0)
			strings_add(&spared->ignored, path);
	}
	return r < 0 ? r : 0;
}

int rewind_turn(struct store *store, const struct turn *turn, struct rewind_result *result)
{
	auto_with(spared_paths_free) struct spared_paths spared = { store_session(store)->project };

	int r = revert_turn_sparing(store, turn, stays, &spared, result);
	if (r != -EDECISION)
		return r;

	r = choose_spared(store, &result->conflicts, &spared);
	rewind_result_free(result);
	*result = (struct rewind_result){ 0 };
	if (r < 0)
		return r;

	/* This finds the other conflicts again, and describes them. */
	error_clear();
	r = revert_turn_sparing(store, turn, stays, &spared, result);
	result->ignored_left = spared.ignored.count;
	result->commits_left = spared.had_refs;
	return r;
}
