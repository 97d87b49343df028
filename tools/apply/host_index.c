/* Takes the user's index to the commit that an apply ends on, keeping what they have staged. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/uncommitted.h"
#include "tools/git/blobs.h"
#include "tools/git/index.h"

/* Whether the user has staged just what their file held, so that it lives on in the result. */
static bool staged_is_file(struct plan *plan, struct blobs *blobs, const struct outcome *outcome,
			   const struct staged *staged)
{
	struct git_entry file;

	return blobs_store_record(blobs, staged->path ?: outcome->path, plan->workspace->store,
				  &outcome->host, &staged->entry, &file) == 0 &&
	       entry_equal(&file, &staged->entry);
}

/* Turns @edit, which takes HEAD to the tip, into the edit of an entry that the user has staged. */
static int merge_staged(struct plan *plan, struct commit_plan *commit_plan, const struct staged *staged,
			struct entry_edit *edit)
{
	struct repo *repo = commit_plan->work->repo;
	auto_free char *path = path_join(commit_plan->root, edit->path);
	auto_blobs struct blobs *blobs = blobs_open(repo);
	const struct outcome *outcome = plan_find(plan, path);
	const enum resolution resolution = plan_resolution(plan, path);
	int r = entry_merge(repo, &edit->before, &staged->entry, &edit->after, MERGE_MARKERS, &edit->after);

	if (r <= 0 ||
	    (outcome && outcome->chosen && !outcome->marked && staged_is_file(plan, blobs, outcome, staged)))
		return r < 0 ? r : 0;
	if (resolution == RESOLVE_NOTHING && !(outcome && outcome->pick && outcome->pick->settled)) {
		r = fail(-EDECISION, "cannot apply '%s': you have staged a change to the same lines",
			 edit->path);
		hint("nothing was changed; commit or unstage it, or choose with --keep-mine or "
		     "--take-session");
		return r;
	}
	return entry_merge(repo, &edit->before, &staged->entry, &edit->after,
			   resolution == RESOLVE_TAKE_SESSION ? MERGE_SESSION : MERGE_MINE, &edit->after);
}

static void drop_clean_path(struct strings *paths, const char *path)
{
	strings_foreach(clean, paths)
		if (streq(*clean, path))
			**clean = '\0';
}

int plan_index(struct plan *plan, struct commit_plan *commit_plan)
{
	struct repo *repo = commit_plan->work->repo;
	struct entry_edits *edits = &commit_plan->step.index;
	bool is_sparse = repo_flag(repo, "core.sparsecheckout", false);
	auto_index struct git_index index = { 0 };
	int r = tree_compare(repo, &commit_plan->work->host.head.id, &commit_plan->tip, edits);

	if (r == 0 && edits->count)
		r = index_read(repo, NULL, &index);
	if (r == 0 && index.unmerged) {
		r = fail(-EDECISION, "cannot commit: your index holds a conflict that is not settled");
		hint("settle it first, or apply with --no-commit or --branch NAME");
	}
	for (size_t i = 0; r == 0 && i < edits->count; i++) {
		struct entry_edit *edit = &edits->items[i];
		const struct staged *staged = index_find(&index, edit->path);
		auto_free char *path = path_join(commit_plan->root, edit->path);

		if (!entry_equal(&staged->entry, &edit->before)) {
			r = merge_staged(plan, commit_plan, staged, edit);
			drop_clean_path(&commit_plan->step.clean_paths, edit->path);
		}
		edit->before = staged->entry;
		edit->sparse = is_sparse && !plan_find(plan, path) && access(path, F_OK) < 0;
	}
	strings_foreach(clean, &commit_plan->step.clean_paths)
		if (!entry_edits_find(edits, *clean))
			**clean = '\0';
	return r;
}
