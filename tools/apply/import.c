/* The step of an apply that copies the new git objects into the user's repositories, and hands the moves of
 * refs to the transaction. An object that no ref names yet changes nothing, so this needs no undoing. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/git/index.h"
#include "tools/git/objects.h"

static int import_objects(const struct commit_plan *commit_plan)
{
	const struct git_step *step = &commit_plan->step;
	auto_buf struct buf revisions = { 0 };

	buf_puts(&revisions, buf_text(&commit_plan->kept_objects));
	for (size_t i = 0; i < step->moves.count; i++)
		buf_printf(&revisions, "%s\n", step->moves.items[i].to.hex);
	if (oid_is_set(&commit_plan->tip))
		buf_printf(&revisions, "%s\n", commit_plan->tip.hex);
	for (size_t i = 0; i < step->index.count; i++)
		if (S_ISREG(step->index.items[i].after.mode))
			buf_printf(&revisions, "%s\n", step->index.items[i].after.id.hex);
	session_repo_exclude_host(commit_plan->work, &revisions);
	int r = commit_plan->takes_commits || commit_plan->takes_part
			? session_repo_import_lfs(commit_plan->work)
			: 0;
	return r < 0 ? r : objects_import(commit_plan->work->repo, &revisions);
}

static int add_tree(struct plan *plan, const char *path, const char *source)
{
	auto_strings struct strings names = { 0 };
	int r = plan_add_swap(plan, path, source);

	list_folder(AT_FDCWD, source, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *child = path_join(path, names.items[i]);
		auto_free char *child_source = path_join(source, names.items[i]);

		r = add_tree(plan, child, child_source);
	}
	return r;
}

/* A new repository is completed where it was made, and then arrives like any other folder. */
static int add_new_repository(struct plan *plan, const struct commit_plan *commit_plan)
{
	struct repo *repo = commit_plan->work->repo;
	auto_free char *index = path_join(repo->git_dir, "index");
	auto_free char *dot_git = path_join(commit_plan->root, ".git");
	auto_free char *made = realpath(repo->git_dir, NULL);
	int r = refs_move(repo, &commit_plan->step.moves, "cowl: new repository", true);

	if (r == 0)
		r = index_write_edited(repo, &commit_plan->step.index, index);
	return r < 0 ? r : add_tree(plan, dot_git, made ?: repo->git_dir);
}

int plan_import(struct plan *plan)
{
	struct transaction *transaction = &plan->transaction;
	int r = 0;

	for (size_t i = 0; r == 0 && i < plan->commit_plan_count; i++) {
		struct commit_plan *commit_plan = &plan->commit_plans[i];
		bool is_made = commit_plan->work && commit_plan->work->is_new;

		if (!commit_plan->work)
			continue;
		if (is_made ? !commit_plan->follows_host
			    : !commit_plan->step.moves.count &&
				      !ref_moves_change_head(&commit_plan->step.moves))
			continue;
		r = import_objects(commit_plan);
		if (r == 0 && is_made) {
			r = add_new_repository(plan, commit_plan);
		} else if (r == 0) {
			struct git_step *step = array_push(transaction->repos, transaction->repo_count);

			*step = commit_plan->step;
			step->root = xstrdup(commit_plan->root);
			step->repo = commit_plan->work->repo;
			commit_plan->step = (struct git_step){ 0 };
		}
	}
	return r;
}
