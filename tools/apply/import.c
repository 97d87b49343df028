/* Readying each repository for the transaction. Objects that no ref names yet change nothing. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/git/index.h"
#include "tools/git/objects.h"

static int import_objects(const struct landing *landing)
{
	const struct git_step *step = &landing->step;
	const struct refs *host = &landing->work->host;
	auto_buf struct buf revisions = { 0 };

	for (size_t i = 0; i < step->moves.count; i++)
		buf_printf(&revisions, "%s\n", step->moves.items[i].to.hex);
	if (oid_is_set(&landing->tip))
		buf_printf(&revisions, "%s\n", landing->tip.hex);
	for (size_t i = 0; i < step->index.count; i++)
		if (S_ISREG(step->index.items[i].after.mode))
			buf_printf(&revisions, "%s\n", step->index.items[i].after.id.hex);
	for (size_t i = 0; i < host->count; i++)
		buf_printf(&revisions, "^%s\n", host->items[i].id.hex);
	if (oid_is_set(&host->head.id))
		buf_printf(&revisions, "^%s\n", host->head.id.hex);
	int r = landing->carries ? work_import_lfs(landing->work) : 0;
	return r < 0 ? r : objects_import(landing->work->repo, &revisions);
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
static int add_new_repository(struct plan *plan, const struct landing *landing)
{
	struct repo *repo = landing->work->repo;
	auto_free char *index = path_join(repo->git_dir, "index");
	auto_free char *dot_git = path_join(landing->root, ".git");
	auto_free char *made = realpath(repo->git_dir, NULL);
	int r = refs_move(repo, &landing->step.moves, "cowl: new repository", true);

	if (r == 0)
		r = index_write_edited(repo, &landing->step.index, index);
	return r < 0 ? r : add_tree(plan, dot_git, made ?: repo->git_dir);
}

int plan_import(struct plan *plan)
{
	struct transaction *transaction = &plan->transaction;
	int r = 0;

	for (size_t i = 0; r == 0 && i < plan->landing_count; i++) {
		struct landing *landing = &plan->landings[i];
		bool is_made = landing->work && landing->work->is_new;

		if (!landing->work)
			continue;
		if (is_made ? !landing->thaws
			    : !landing->step.moves.count && !ref_moves_change_head(&landing->step.moves))
			continue;
		r = import_objects(landing);
		if (r == 0 && is_made) {
			r = add_new_repository(plan, landing);
		} else if (r == 0) {
			struct git_step *step = array_push(transaction->repos, transaction->repo_count);

			*step = landing->step;
			step->root = xstrdup(landing->root);
			step->repo = landing->work->repo;
			landing->step = (struct git_step){ 0 };
		}
	}
	return r;
}
