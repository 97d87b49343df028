#include "tools/apply/sync.h"

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "tools/apply/sync_folders.h"
#include "tools/apply/sync_git.h"
#include "tools/changes/conflict.h"
#include "tools/changes/corrected.h"
#include "tools/git/renames.h"
#include "tools/transaction/transaction.h"
#include "tools/ui/terminal.h"

/* How many renames of one file, each in a commit of its own, are followed. */
#define RENAMES_FOLLOWED 8

struct sync {
	struct workspace *workspace;
	struct edit *edit;
	bool has_entry;
	struct git_files files;
	struct replayed *repos;
	size_t repo_count;
	/* The project's, once it has been asked about a rename. */
	struct repo *repo;
	size_t merged;
	size_t commits;
	/* As users see them. */
	struct strings conflicts;
};

static void sync_free(struct sync *sync)
{
	edit_end(&sync->edit);
	for (size_t i = 0; i < sync->repo_count; i++)
		replayed_free(&sync->repos[i]);
	free(sync->repos);
	repo_close(&sync->repo);
	git_files_free(&sync->files);
	strings_free(&sync->conflicts);
}

/* A sync that changes nothing leaves no entry. */
static int open_entry(struct sync *sync)
{
	int64_t seq =
		sync->has_entry ? 0 : edit_journal(sync->edit, &(struct journal_entry){ .op = OP_SYNC });

	sync->has_entry = true;
	return seq < 0 ? (int)seq : 0;
}

static int plan_repos(struct sync *sync)
{
	auto_strings struct strings roots = { 0 };
	int r = git_files_load(sync->workspace->store, sync->workspace->view, &sync->files);

	if (r == 0)
		git_files_roots(&sync->files, true, &roots);
	for (size_t i = 0; r == 0 && i < roots.count; i++)
		if (!view_is_tool_data(sync->workspace->view, roots.items[i], S_IFDIR))
			r = replay_plan(&sync->files, roots.items[i],
					array_push(sync->repos, sync->repo_count));
	if (r != -EDECISION && r != -EBADE)
		return r;
	r = fail(-EDECISION, "cannot bring '%s' up to date: %s", sync->workspace->session->name,
		 error_message(r));
	hint("nothing was changed; 'cowl apply --branch NAME' keeps its work on a branch, and 'cowl apply "
	     "--squash' takes its files");
	return r;
}

/* Shows @merged at @path, and makes the host's file at @source its base. */
static int put_merged(struct sync *sync, const char *path, const struct version *merged, const char *source)
{
	struct record record = *merged->record;
	int r = open_entry(sync);

	record.mode = merged->mode;
	if (r == 0 && merged->bytes)
		r = edit_store_bytes(sync->edit, merged->bytes->data, merged->bytes->length, merged->mode,
				     &record);
	sync->merged++;
	return r ?: edit_put(sync->edit, path, &record) ?: edit_rebase(sync->edit, source);
}

/* Gives the file that the user's commits have made of the missing @path, or NULL. */
static char *find_new_name(struct sync *sync, const char *path)
{
	const struct project *project = &sync->workspace->project;
	auto_free char *found = xstrdup(path);
	int r = sync->repo ? 0 : repo_open(project, project->root, &sync->repo);

	for (int i = 0; r == 0 && found && i < RENAMES_FOLLOWED; i++) {
		auto_free char *name = NULL;

		r = rename_on_host(sync->repo, path_below(found, project->root), &name);
		free(found);
		found = name ? path_join(project->root, name) : NULL;
		if (found && access(found, F_OK) == 0)
			return take(found);
	}
	error_clear();
	return NULL;
}

/* Takes the session's edit along to where the user has moved the file. Returns 1 if it did, 0 or -errno. */
static int follow_rename(struct sync *sync, struct changes *changes, const struct change *change)
{
	auto_with(record_free) struct record host = { 0 };
	auto_judgement struct judgement judgement = { 0 };
	const struct record *seen = NULL;
	struct view *view;

	if (change->kind != CHANGE_MODIFIED || !change_is_committable(change) ||
	    !sync->workspace->project.git_dir || record_from_host(change->path, &host) < 0 || host.mode)
		return 0;

	auto_free char *path = find_new_name(sync, change->path);
	int r = path ? edit_view(sync->edit, &view) ?: view_stat(view, path, &seen) : 0;
	if (r < 0 || !seen || seen->id || !S_ISREG(seen->mode))
		return r;

	const struct change moved = { path, NULL, change->before, change->after };
	r = change_judge(changes, &moved, NULL, MERGE_MARKERS, &judgement);
	if (r < 0 || judgement.state == HOST_CONFLICT || judgement.state == HOST_WITHHELD)
		return r;
	r = put_merged(sync, path, &judgement.result, path) ?: edit_follow_host(sync->edit, change->path);
	return r < 0 ? r : 1;
}

static int sync_change(struct sync *sync, struct changes *changes, const struct change *change)
{
	auto_judgement struct judgement judgement = { 0 };
	const char *source = change->from ?: change->path;
	int r = view_host_moved(sync->workspace->view, source, change->before);

	if (r > 0)
		r = change_judge(changes, change, NULL, MERGE_MARKERS, &judgement);
	if (r < 0)
		return r;
	if (judgement.state == HOST_MERGES)
		return put_merged(sync, change->path, &judgement.result, source);
	if (judgement.state == HOST_SAME)
		return open_entry(sync) ?: edit_follow_host(sync->edit, change->path) ?: change->from ? edit_follow_host(sync->edit, change->from) : 0;
	if (judgement.state != HOST_CONFLICT)
		return 0;
	r = follow_rename(sync, changes, change);
	if (r == 0 && change->listed)
		strings_push(&sync->conflicts, project_show_path(&sync->workspace->project, change->path));
	return r < 0 ? r : 0;
}

/* A file that was changed and changed back is still held, and would hide the host's edits. */
static int release_unchanged(struct sync *sync, const struct changes *changes)
{
	auto_differences struct differences held = { 0 };
	int r = view_differences(sync->workspace->view, DIFFERENCES_WITH_UNCHANGED, &held);

	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];

		if (!item->unchanged || changes_find(changes, item->path) ||
		    project_area(&sync->workspace->project, item->path) == AREA_GIT)
			continue;
		r = view_host_moved(sync->workspace->view, item->path, item->before);
		if (r > 0)
			r = open_entry(sync) ?: edit_follow_host(sync->edit, item->path);
	}
	return r;
}

static int show_shut_out(struct sync *sync, const struct changes *changes)
{
	auto_differences struct differences held = { 0 };
	auto_strings struct strings paths = { 0 };
	int r = view_differences(sync->workspace->view, DIFFERENCES_WITH_UNCHANGED, &held);

	if (r == 0)
		find_shut_out(changes, &held, &paths);
	for (size_t i = 0; r == 0 && i < paths.count; i++)
		r = open_entry(sync) ?: edit_follow_host(sync->edit, paths.items[i]);
	return r;
}

static int sync_files(struct sync *sync)
{
	auto_changes struct changes changes = { 0 };
	int r = changes_load(sync->workspace, CHANGES_UNINSPECTED, &changes);

	for (size_t i = 0; r == 0 && i < sync->repo_count; i++)
		if (sync->repos[i].work)
			r = open_entry(sync)
				    ?: changes_store_corrections(&changes, sync->edit,
								 sync->repos[i].work->root);
	for (size_t i = 0; r == 0 && i < changes.count; i++)
		if (changes.items[i].area != AREA_GIT || changes.items[i].listed)
			r = sync_change(sync, &changes, &changes.items[i]);
	return r ?: release_unchanged(sync, &changes) ?: show_shut_out(sync, &changes);
}

static void report(const struct sync *sync, enum sync_output output)
{
	const char *name = sync->workspace->session->name;

	if (output == SYNC_JSON) {
		json_t *conflicts = json_array();
		auto_json json_t *line =
			json_pack("{ss sI sI so}", "session", name, "merged", (json_int_t)sync->merged,
				  "replayed", (json_int_t)sync->commits, "conflicts", conflicts);

		strings_foreach(path, &sync->conflicts) {
			json_t *item = json_object();

			json_set_path(item, "path", *path);
			json_array_append_new(conflicts, item);
		}
		json_print_line(stdout, line);
		return;
	}
	if (output == SYNC_TEXT) {
		if (sync->has_entry)
			paint(stdout, TINT_PLAIN, "Brought '%s' up to date: %s merged, %s replayed.", name,
			      counted(sync->merged, "file").text, counted(sync->commits, "commit").text);
		else
			paint(stdout, TINT_PLAIN, "'%s' has nothing to catch up with.", name);
		putchar('\n');
		fflush(stdout);
	}
	if (sync->conflicts.count)
		notice("the session keeps its own '%s'%s%s, in conflict with yours; 'cowl status' marks "
		       "conflicts",
		       sync->conflicts.items[0], sync->conflicts.count > 1 ? " and " : "",
		       sync->conflicts.count > 1 ? counted(sync->conflicts.count - 1, "more file").text : "");
}

int sync_session(struct workspace *workspace, enum sync_output output)
{
	auto_close int lock = transaction_lock(&workspace->project);
	auto_with(sync_free) struct sync sync = { workspace };
	int r = lock < 0 ? lock : edit_begin(workspace->store, &sync.edit);

	if (r == 0)
		r = workspace_look(workspace) ?: output == SYNC_FILES ? 0 : plan_repos(&sync);
	if (r == -EINPROGRESS)
		return fail(-EDECISION, "'%s' is not brought up to date: %s", workspace->session->name,
			    error_message(r));
	if (r == 0)
		r = sync_files(&sync);
	for (size_t i = 0; r == 0 && i < sync.repo_count; i++)
		if (sync.repos[i].work) {
			r = open_entry(&sync) ?: replay_store(sync.edit, &sync.repos[i]);
			sync.commits += sync.repos[i].commit_count;
		}
	if (r == 0)
		r = edit_commit(sync.edit);
	if (output == SYNC_FILES)
		return r ?: process_silence(STDOUT_FILENO, STDOUT_FILENO);
	if (r == 0)
		report(&sync, output);
	return r;
}
