#include "tools/apply/sync.h"

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/store/tie.h"
#include "tools/apply/branch_files.h"
#include "tools/apply/put_git.h"
#include "tools/apply/sync_files.h"
#include "tools/git/delivered.h"
#include "tools/transaction/transaction.h"
#include "tools/ui/terminal.h"

static void sync_free(struct sync *sync)
{
	edit_end(&sync->edit);
	for (size_t i = 0; i < sync->repo_count; i++)
		replayed_free(&sync->repos[i]);
	free(sync->repos);
	git_files_free(&sync->files);
	strings_free(&sync->conflicts);
	unmerged_free(&sync->unmerged);
}

/* On a branch that the session has delivered to, the user has its work. A sync would drop that as no change,
 * and it would be gone once they switch back. */
static int check_not_on_delivery(const struct sync *sync)
{
	const struct project *project = &sync->workspace->project;
	auto_free char *folder = path_join(project->git_dir ?: "/", DELIVERED_FOLDER);
	auto_delivered struct delivered delivered = { 0 };
	auto_session_repo struct session_repo *work = NULL;

	if (sync->request->markers || sync->workspace->tie.branch ||
	    !git_files_below(&sync->files, folder).count)
		return 0;

	int r = session_repo_open(&sync->files, project->root, &work);
	if (r < 0 || !work || !work->host.head.branch ||
	    !delivered_read(work, work->host.head.branch, &delivered) ||
	    (view_git_is_frozen(sync->files.view, work->git_dir) &&
	     same_branch(&work->base.head, &work->host.head)))
		return r;
	return fail(-EINPROGRESS,
		    "you are on '%s', which holds its work; 'cowl sync --markers' moves the session there "
		    "for good",
		    ref_short_name(work->host.head.branch));
}

/* If it fails, the last of the sync's repos is the one that stood in the way. */
static int plan_repos(struct sync *sync)
{
	auto_strings struct strings roots = { 0 };
	int r = 0;

	git_files_roots(&sync->files, &roots);
	for (size_t i = 0; r == 0 && i < roots.count; i++)
		if (!view_is_tool_data(sync->workspace->view, roots.items[i], S_IFDIR))
			r = replay_plan(&sync->files, roots.items[i], sync->request->markers,
					array_push(sync->repos, sync->repo_count));
	return r;
}

/* The branch's own files come last, so that they also fill in what the steps before have left to the host. */
static int check_out_branch(struct sync *sync)
{
	const struct workspace *workspace = sync->workspace;
	struct tie tie = workspace->tie;

	for (size_t i = 0; i < sync->repo_count; i++) {
		const struct session_repo *work = sync->repos[i].work;

		if (!work || !work->tie.branch)
			continue;
		tie.base = tie.files = oid_is_set(&work->branch_on_host) ? work->branch_on_host : tie.base;
		return branch_check_out(sync->edit, workspace, work->repo, &tie.files)
			       ?: put_tie(sync->edit, &workspace->project, &tie);
	}
	if (!sync->has_entry)
		edit_unlisted(sync->edit);
	return branch_show_files(sync->edit, workspace);
}

static int store_replay(struct sync *sync)
{
	int r = sync_files(sync);

	for (size_t i = 0; r == 0 && i < sync->repo_count; i++)
		if (sync->repos[i].work) {
			r = sync_open_entry(sync) ?: replay_store(sync->edit, &sync->repos[i]);
			sync->commits += sync->repos[i].commit_count;
		}
	if (r == 0 && sync->workspace->tie.branch)
		r = check_out_branch(sync);
	if (r == 0)
		r = put_unmerged(sync->edit, &sync->unmerged);
	return r == 0 && sync->request->starts ? edit_forget_history(sync->edit) : r;
}

/* Whether a rebase of the session's HEAD would get it any further: 1, 0 or -errno. */
static int needs_rebase(const struct session_repo *work)
{
	if (!work || !session_repo_moved_head(work) || !oid_is_set(&work->now.head.id))
		return 0;

	int r = commit_descends(work->repo, &work->now.head.id, &work->host.head.id);
	return r < 0 ? r : !r;
}

static int store_rebase(struct sync *sync, struct replayed *stopped)
{
	auto_with(rebase_free) struct rebase rebase = { 0 };
	const struct session_repo *work = stopped->work;
	int r = rebase_plan(work, &rebase) ?: sync_open_entry(sync)
		?: put_rebase(sync->edit, sync->workspace, work, &rebase, &stopped->switch_moves);

	strings_foreach(name, &rebase.conflicts) {
		auto_free char *path = path_join(work->root, *name);

		strings_push(&sync->conflicts, project_show_path(&sync->workspace->project, path));
	}
	sync->commits = rebase.tried - (rebase.conflicts.count > 0);
	return r;
}

/* The commits of the sync's last repo cannot follow, for the described reason. Returns 1 if it has left a
 * rebase in the session, or -errno. */
static int stop_or_rebase(struct sync *sync)
{
	struct replayed *stopped = &sync->repos[sync->repo_count - 1];
	auto_free char *reason = xstrdup(error_message(-EDECISION));
	int r = needs_rebase(stopped->work);

	if (r < 0 || (r > 0 && sync->request->markers))
		return r < 0 ? r : store_rebase(sync, stopped) ?: 1;
	error_describe(0, "cannot bring '%s' up to date: %s", sync->workspace->session->name, reason);
	if (r > 0)
		hint("'cowl sync --markers' rebases its commits on yours, and leaves any conflict for the "
		     "agent");
	hint("nothing was changed; 'cowl apply --branch NAME' keeps its work on a branch, and 'cowl apply "
	     "--squash' takes its files");
	return -EDECISION;
}

static void print_json(const struct sync *sync, bool in_rebase)
{
	json_t *conflicts = json_array();
	auto_json json_t *line =
		json_pack("{ss sI sI so sb}", "session", sync->workspace->session->name, "merged",
			  (json_int_t)sync->merged, "replayed", (json_int_t)sync->commits, "conflicts",
			  conflicts, "rebase", in_rebase);

	strings_foreach(path, &sync->conflicts) {
		json_t *item = json_object();

		json_set_path(item, "path", *path);
		json_array_append_new(conflicts, item);
	}
	json_print_line(stdout, line);
}

static void mention_conflicts(const struct sync *sync, bool in_rebase)
{
	const size_t count = sync->conflicts.count;
	auto_free char *files =
		xformat("'%s'%s%s", count ? sync->conflicts.items[0] : "", count > 1 ? " and " : "",
			count > 1 ? counted(count - 1, "more file").text : "");

	if (in_rebase && count)
		notice("in the session, settle %s with 'git add', then run 'git rebase --continue'", files);
	else if (in_rebase)
		notice("in the session, 'git rebase --continue' finishes it");
	else if (sync->has_markers)
		notice("in the session, settle %s with 'git add'; 'cowl status' marks the conflicts that "
		       "could "
		       "get no markers",
		       files);
	else if (count)
		notice("the session keeps its own %s, in conflict with yours; 'cowl status' marks conflicts",
		       files);
}

static void print_text(const struct sync *sync, bool in_rebase)
{
	const char *name = sync->workspace->session->name;

	if (in_rebase)
		paint(stdout, TINT_PLAIN, "'%s' is in the middle of a rebase on your commits.", name);
	else if (sync->has_entry)
		paint(stdout, TINT_PLAIN, "Brought '%s' up to date: %s merged, %s replayed.", name,
		      counted(sync->merged, "file").text, counted(sync->commits, "commit").text);
	else
		paint(stdout, TINT_PLAIN, "'%s' has nothing to catch up with.", name);
	putchar('\n');
	fflush(stdout);
}

static int report(struct sync *sync, bool in_rebase)
{
	const enum sync_output output = sync->request->output;

	if (output == SYNC_FILES)
		return process_silence(STDOUT_FILENO, STDOUT_FILENO);
	/* The jail must not wait for whoever reads this. */
	edit_end(&sync->edit);
	if (output == SYNC_TEXT)
		print_text(sync, in_rebase);
	if (output == SYNC_JSON)
		print_json(sync, in_rebase);
	else
		mention_conflicts(sync, in_rebase);
	return 0;
}

int sync_locked(struct workspace *workspace, const struct sync_request *request)
{
	auto_with(sync_free) struct sync sync = { workspace, request, .unmerged = { workspace } };
	int r = edit_begin(workspace->store, &sync.edit) ?: workspace_look(workspace);

	if (r == 0)
		r = git_files_load(workspace->store, workspace->view, &sync.files)
			    ?: check_not_on_delivery(&sync);
	if (r == 0 && request->output != SYNC_FILES)
		r = plan_repos(&sync);
	if (r == -EINPROGRESS)
		return fail(-EDECISION, "'%s' is not brought up to date: %s", workspace->session->name,
			    error_message(r));
	if (r == 0)
		r = store_replay(&sync);
	else if ((r == -EDECISION || r == -EBADE) && sync.repo_count)
		r = stop_or_rebase(&sync);
	return r < 0 ? r : edit_commit(sync.edit) ?: report(&sync, r > 0);
}

int sync_session(struct workspace *workspace, const struct sync_request *request)
{
	auto_close int lock = transaction_lock(&workspace->project);

	return lock < 0 ? lock : sync_locked(workspace, request);
}
