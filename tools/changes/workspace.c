#include "tools/changes/workspace.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"
#include "lib/session/current.h"
#include "lib/store/journal.h"
#include "tools/changes/past.h"
#include "tools/transaction/transaction.h"
#include "tools/ui/terminal.h"

static int load_paths(struct workspace *workspace)
{
	auto_json json_t *policy = NULL;

	int r = policy_load(workspace->session->dir_fd, &policy);
	if (r == -ENOENT) {
		error_clear();
		r = policy_build(&workspace->project, NULL, &policy);
	}
	return r < 0 ? r : paths_compile(policy, &workspace->paths);
}

int workspace_open_named(const char *root, const char *name, struct workspace *workspace)
{
	int r = root ? project_at(root, &workspace->project) : project_find(&workspace->project);

	if (r >= 0 && !answering_jail())
		r = transaction_recover(&workspace->project);
	if (r >= 0)
		r = session_open(&workspace->project, name, &workspace->session);
	if (r >= 0)
		r = store_open(workspace->session, &workspace->store);
	return r < 0 ? r : load_paths(workspace);
}

int workspace_open(const struct args *args, struct workspace *workspace)
{
	int r = workspace_open_named(NULL, args_value(args, "session"), workspace);

	if (r >= 0)
		session_pick_in_suggestions(workspace->session);
	return r;
}

int workspace_open_here(const struct args *args, struct workspace *workspace)
{
	int r = workspace_open(args, workspace);

	/* The answer to an agent is made in the project's root, since its own folder may not exist outside.
	 */
	const char *asked_from = getenv("COWL_ASKED_FROM");
	if (r >= 0 && asked_from && path_below(asked_from, workspace->project.root)) {
		free(workspace->project.cwd);
		workspace->project.cwd = xstrdup(asked_from);
	}
	workspace->project.shows_from_cwd = !args_has(args, "json");
	return r;
}

int workspace_look(struct workspace *workspace)
{
	view_close(&workspace->view);
	past_free(&workspace->past);

	int r = store_now(workspace->store, &workspace->point);
	if (r >= 0)
		r = view_open(workspace->store, workspace->point, &workspace->view);
	tie_free(&workspace->tie);
	if (r >= 0)
		tie_read(workspace->store, workspace->view, &workspace->tie);
	return r;
}

void workspace_close(struct workspace *workspace)
{
	view_close(&workspace->view);
	past_free(&workspace->past);
	tie_free(&workspace->tie);
	paths_free(&workspace->paths);
	store_close(&workspace->store);
	session_close(&workspace->session);
	project_free(&workspace->project);
}

int store_last_used(struct store *store, int64_t *time)
{
	struct journal_entry newest = { .time = *time };
	int r = journal_first(store, &(struct journal_query){ .newest_first = true }, &newest);

	*time = newest.time;
	return r < 0 ? r : 0;
}
