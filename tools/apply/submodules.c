/* The step of an apply that moves a submodule. Its repository stays where it is, in the git directory, and
 * two things tie that to the work tree: the file ".git" there, and the setting core.worktree. Apply moves
 * both. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/plan.h"
#include "tools/git/process.h"

#define POINTER_LIMIT 8192

/* The way from the folder @from to @to, as git writes it. */
static char *relative_path(const char *from, const char *to)
{
	if (path_below(to, from))
		return xstrdup(path_below(to, from));

	auto_free char *parent = path_parent(from);
	auto_free char *rest = relative_path(parent, to);
	return xformat("../%s", rest);
}

/* The git directory that the session's file @pointer names, if it says just what git would write. */
static char *read_pointer(const struct plan *plan, const struct outcome *pointer)
{
	auto_free char *root = path_parent(pointer->path);
	auto_buf struct buf text = { 0 };

	if (record_read(plan->workspace->store, pointer->after, POINTER_LIMIT, &text) < 0 ||
	    !after_prefix(buf_text(&text), "gitdir: "))
		return NULL;

	auto_free char *named = xstrndup(text.data + strlen("gitdir: "), text.length - strlen("gitdir: \n"));
	auto_free char *git_dir = path_absolute(root, named);
	auto_free char *way = relative_path(root, git_dir);
	auto_free char *expected = xformat("gitdir: %s\n", way);
	return streq(expected, text.data) && strlen(expected) == text.length ? take(git_dir) : NULL;
}

static void find_move(struct plan *plan, struct outcome *pointer)
{
	const struct project *project = &plan->workspace->project;
	auto_free char *to = path_parent(pointer->path);
	const struct outcome *folder = plan_find(plan, to);
	auto_free char *git_dir = folder && folder->chosen ? read_pointer(plan, pointer) : NULL;
	auto_free char *from = git_dir && project_area(project, git_dir) == AREA_GIT &&
					       path_has_part(git_dir, "modules") && access(git_dir, F_OK) == 0
				       ? repo_submodule_root(project, git_dir)
				       : NULL;
	auto_free char *old_path = from ? path_join(from, ".git") : NULL;
	struct outcome *old = from ? plan_find(plan, old_path) : NULL;

	error_clear();
	if (!old || !S_ISREG(old->before->mode) || old->after->mode)
		return;
	old->chosen = pointer->chosen = true;
	*array_push(plan->moved_submodules, plan->moved_submodule_count) =
		(struct moved_submodule){ take(from), take(to), take(git_dir) };
}

void plan_find_moved_submodules(struct plan *plan)
{
	outcomes_foreach(outcome, plan)
		if (!plan->request->branch && outcome->change->area == AREA_GIT && !outcome->before->mode &&
		    S_ISREG(outcome->after->mode) && outcome->after->size > (int64_t)strlen("gitdir: \n") &&
		    streq(path_name(outcome->path), ".git"))
			find_move(plan, outcome);
	if (plan->moved_submodule_count)
		plan_choose_emptied_folders(plan);
}

const struct moved_submodule *plan_moved_submodule(const struct plan *plan, const char *root)
{
	for (size_t i = 0; i < plan->moved_submodule_count; i++)
		if (streq(plan->moved_submodules[i].from, root) || streq(plan->moved_submodules[i].to, root))
			return &plan->moved_submodules[i];
	return NULL;
}

/* The new settings are the host's own with that one changed, never the session's. */
static int move_setting(struct plan *plan, struct moved_submodule *move)
{
	auto_free char *path = path_join(move->git_dir, "config");
	auto_free char *way = relative_path(move->git_dir, move->to);
	auto_repo struct repo *repo = NULL;
	struct record *host = xalloc(sizeof(*host));

	*array_push(plan->records, plan->record_count) = host;
	int r = repo_open(&plan->workspace->project, move->from, &repo);
	if (r != 0)
		return r;

	auto_free char *copy = path_join(repo->scratch, "config");
	r = record_from_host(path, host) ?: git_file_copy(&plan->files, host, copy);
	if (r == 0)
		r = git_run(repo,
			    &(struct git_call){ WORDS("config", "--file", copy, "core.worktree", way) });
	if (r == 0)
		r = read_file(AT_FDCWD, copy, SIZE_MAX - 1, &move->config);
	if (r < 0)
		return fail(r, "cannot move the submodule '%s': %s", move->from, error_message(r));
	swaps_add(&plan->transaction.files, path, host,
		  &(struct version){ host->mode, plan->workspace->store, host, &move->config });
	return 0;
}

int plan_move_submodules(struct plan *plan)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < plan->moved_submodule_count; i++) {
		struct moved_submodule *move = &plan->moved_submodules[i];
		auto_free char *log = path_join(move->git_dir, "logs/HEAD");

		r = move_setting(plan, move);
		if (plan_find(plan, log))
			plan_note(plan, move->to,
				  "has moved; one more 'cowl apply' brings the commits made in it");
	}
	return r;
}

int plan_settle_submodules(struct edit *edit, const struct plan *plan)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < plan->moved_submodule_count; i++) {
		const struct moved_submodule *move = &plan->moved_submodules[i];
		auto_free char *path = path_join(move->git_dir, "config");
		auto_buf struct buf text = { 0 };

		git_file_read(&plan->files, SIDE_SESSION, path, "", &text);
		r = streq(buf_text(&text), buf_text(&move->config)) ? edit_follow_host(edit, path)
								    : edit_rebase(edit, path);
	}
	return r;
}
