#include "tools/git/tie.h"

#include "lib/base/path.h"
#include "lib/store/tie.h"
#include "tools/git/session_repo.h"

/* Its lines are the branch and the three commits. An unset one is an empty line. */
void tie_read(struct store *store, struct view *view, struct tie *tie)
{
	const char *git_dir = store_session(store)->project->git_dir;
	auto_free char *path = git_dir ? path_join(git_dir, TIE_FILE) : NULL;
	const struct record *record = path ? view_base(view, path) : NULL;
	struct oid *const ids[] = { &tie->base, &tie->files, &tie->start };
	auto_buf struct buf text = { 0 };

	if (!record || record_read(store, record, TIE_LIMIT, &text) < 0)
		return;

	char *rest = text.data;
	const char *branch = strsep(&rest, "\n");
	if (!branch || !after_prefix(branch, BRANCHES) || !ref_name_is_valid(branch))
		return;
	tie->branch = xstrdup(branch);
	for (size_t i = 0; i < countof(ids); i++)
		oid_parse(strsep(&rest, "\n") ?: "", ids[i]);
}

char *tie_text(const struct tie *tie)
{
	return xformat("%s\n%s\n%s\n%s\n", tie->branch, tie->base.hex, tie->files.hex, tie->start.hex);
}

void tie_free(struct tie *tie)
{
	free(tie->branch);
	*tie = (struct tie){ 0 };
}

void session_repo_tie_base(struct session_repo *work)
{
	if (!work->tie.branch)
		return;
	head_set(&work->base.head, work->tie.branch, &work->tie.base);
	refs_set(&work->base, work->tie.branch, &work->tie.base);
}

void session_repo_tie_host(struct session_repo *work)
{
	const char *branch = work->tie.branch;
	struct refs *host = &work->host;

	if (!branch)
		return;
	work->branch_on_host = refs_find(host, branch)->id;
	head_set(&work->checkout, host->head.branch, &host->head.id);
	/* No apply may move the branch that the user is on. */
	if (host->head.branch && oid_is_set(&host->head.id))
		refs_set(host, host->head.branch, &host->head.id)->in_use = true;

	const struct oid tip = oid_is_set(&work->branch_on_host) ? work->branch_on_host : work->tie.base;
	head_set(&host->head, branch, &tip);
	refs_set(host, branch, &tip);
}

static void start_from_host(const struct session_repo *work, struct ref_moves *moves)
{
	const char *branch = work->tie.branch;

	if (!oid_is_set(&work->branch_on_host) && !ref_moves_end(moves, branch))
		ref_moves_set(moves, branch, &work->branch_on_host, &work->host.head.id);
	for (size_t i = 0; i < moves->count; i++)
		if (streq(moves->items[i].name, branch))
			moves->items[i].from = work->branch_on_host;
	head_set(&moves->head_from, work->checkout.branch, &work->checkout.id);
}

void session_repo_untie_host(struct session_repo *work, struct ref_moves *moves)
{
	if (!work->tie.branch)
		return;
	if (moves)
		start_from_host(work, moves);
	if (!oid_is_set(&work->branch_on_host))
		refs_remove(&work->host, work->tie.branch);
	head_set(&work->host.head, work->checkout.branch, &work->checkout.id);
}
