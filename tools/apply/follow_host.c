#include "tools/apply/follow_host.h"

#include "lib/base/path.h"
#include "lib/git/index_file.h"
#include "lib/store/tie.h"
#include "tools/apply/put_git.h"
#include "tools/changes/edit_steps.h"
#include "tools/changes/past.h"

/* What these hold is the user's to apply by name, or belongs to another repository. */
static const char *const kept_entries[] = { "hooks",   "config",    "config.worktree", "info",
					    "modules", "worktrees", DELIVERED_FOLDER };
/* A freeze covers these even if the host has none, which leaves no difference to find them by. */
static const char *const optional_entries[] = { "index", "logs", "packed-refs", "reftable", "shallow" };
static const char *const stash_files[] = { STASH, "logs/" STASH };

static bool is_kept(const struct session_repo *work, const char *name)
{
	if (is_among(name, kept_entries))
		return true;
	/* Without its marks, git would miss the parents of what a shallow fetch has brought. */
	if (streq(name, "shallow"))
		return work->has_strays && !work->is_new &&
		       !(git_file(work->files, SIDE_SESSION, work->common_dir, name)->flags & RECORD_FROZEN);
	return work->has_strays && (streq(name, "objects") || streq(name, "lfs"));
}

/* A folder that the session made would hide the objects that the host has put into its own since. */
static int share_objects(struct edit *edit, const struct difference *item)
{
	return access(item->path, F_OK) == 0 ? edit_follow_host(edit, item->path) : 0;
}

static int follow_host_in_folder(struct edit *edit, const struct session_repo *work, const char *folder)
{
	const struct differences held = git_files_below(work->files, folder);
	auto_free char *last = xstrdup("");
	int r = work->is_new ? edit_follow_host(edit, folder) : 0;

	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const char *rest = path_below(held.items[i].path, folder);
		auto_free char *name = xstrndup(rest, strcspn(rest, "/"));
		auto_free char *path = path_join(folder, name);

		if (!*name)
			continue;
		if (!is_kept(work, name) && !streq(name, last))
			r = edit_follow_host_below(edit, path);
		else if (is_kept(work, name) && streq(name, "objects"))
			r = share_objects(edit, &held.items[i]);
		else if (is_kept(work, name) && work->is_new && !streq(name, "modules"))
			r = S_ISDIR(held.items[i].after->mode) || has_suffix(rest, ".sample")
				    ? edit_follow_host(edit, held.items[i].path)
				    : edit_rebase(edit, held.items[i].path);
		free(last);
		last = take(name);
	}
	for (size_t i = 0; r == 0 && held.count && i < countof(optional_entries); i++) {
		auto_free char *path = path_join(folder, optional_entries[i]);

		if (!git_files_below(work->files, path).count)
			r = edit_follow_host(edit, path);
	}
	return r;
}

static int keep_stash(struct edit *edit, const struct session_repo *work)
{
	int r = 0;

	if (oid_equal(&refs_find(&work->now, STASH)->id, &refs_find(&work->base, STASH)->id))
		return 0;
	for (size_t i = 0; r == 0 && i < countof(stash_files); i++) {
		auto_free char *path = path_join(work->common_dir, stash_files[i]);
		const struct record *record = git_file(work->files, SIDE_SESSION, path, "");

		if (S_ISREG(record->mode))
			r = edit_put(edit, path, record);
	}
	return r;
}

static int remember_strays(struct edit *edit, const struct session_repo *work)
{
	auto_free char *path = path_join(work->common_dir, STRAYS_FILE);
	auto_buf struct buf text = { 0 };

	strings_foreach(line, &work->left_behind)
		if (has_suffix(*line, ON_NO_BRANCH))
			buf_printf(&text, "%s\n", *line);
	if (!text.length)
		return edit_remove(edit, path);
	return put_text(edit, path, "", text.data);
}

int git_follow_host(struct edit *edit, const struct session_repo *work)
{
	auto_free char *dot_git = path_join(work->root, ".git");
	bool is_linked = !streq(work->git_dir, work->common_dir);
	int r = 0;

	/* A submodule that the session added has its git directory in its own folder on the host. */
	if (work->is_gone || (work->is_new && !streq(work->git_dir, dot_git))) {
		if (project_area(work->files->project, work->common_dir) == AREA_GIT)
			r = edit_follow_host_below(edit, work->common_dir);
		return r < 0 ? r : edit_follow_host_below(edit, dot_git);
	}
	if (!work->is_new && !work->tie.branch)
		r = edit_unpin(edit, work->root, UNPIN_ALL);
	if (r == 0)
		r = follow_host_in_folder(edit, work, work->git_dir);
	if (r == 0 && is_linked)
		r = follow_host_in_folder(edit, work, work->common_dir);
	return r == 0 && work->has_strays ? keep_stash(edit, work) ?: remember_strays(edit, work) : r;
}

static bool is_inside(const struct session_repo *work, const char *path)
{
	return path_below(path, work->git_dir) || path_below(path, work->common_dir);
}

/* Every git status may write the index. */
static int note_use(const struct journal_entry *entry, void *work)
{
	return entry->path && is_inside(work, entry->path) && !after_prefix(path_name(entry->path), "index");
}

/* The journal gives no paths for what verbs do. */
static int rewritten_since(struct edit *edit, const struct session_repo *work)
{
	auto_differences struct differences later = { 0 };
	struct view *view = NULL;
	int r = edit_view(edit, &view) ?: view_between(work->files->view, view, &later);

	for (size_t i = 0; r == 0 && i < later.count; i++)
		r = note_use(&(struct journal_entry){ .path = later.items[i].path }, (void *)work);
	return r;
}

static int staged_since(struct edit *edit, const struct session_repo *work)
{
	auto_free char *path = path_join(work->git_dir, "index");
	auto_buf struct buf then = { 0 };
	auto_buf struct buf now = { 0 };
	const struct record *record = NULL;
	struct view *view;
	int r = edit_view(edit, &view);

	if (r == 0)
		r = view_stat(view, path, &record);
	if (r != 0 || !record->id || !view_git_is_frozen(view, work->git_dir))
		return r;
	git_file_read(work->files, SIDE_SESSION, path, "", &then);
	if (record_read(work->files->store, record, GIT_INDEX_LIMIT, &now) < 0)
		return 1;
	return !buf_equal(&now, &then) && !git_index_same_staging(&then, &now);
}

int git_used_since(struct edit *edit, const struct workspace *workspace, const struct session_repo *work)
{
	const struct differences held = git_files_below(work->files, work->common_dir);
	struct store *store = work->files->store;

	for (size_t i = 0; i < held.count; i++)
		if (has_suffix(held.items[i].path, ".lock") && held.items[i].after->mode &&
		    session_is_running(store_session(store)))
			return 1;

	int r = journal_each(store, &(struct journal_query){ workspace->point, .ops = OPS_THAT_CHANGE_FILES },
			     note_use, (void *)work);
	if (r == 0 && workspace->past)
		r = rewritten_since(edit, work);
	return r ?: staged_since(edit, work);
}

bool may_rebase_ref(struct edit *edit, const struct workspace *workspace, const char *path)
{
	const struct record *now = NULL;
	struct view *view = NULL;

	if (!workspace->past)
		return true;
	return !past_base_has_moved(workspace, path) && edit_view(edit, &view) == 0 &&
	       view_stat(view, path, &now) == 0 && (now->id || view_base(view, path));
}

/* A base that must stay is stored again, by which the apply of a later point sees that this one took commits.
 */
static int rebase_ref_file(struct edit *edit, const struct workspace *workspace,
			   const struct difference *item)
{
	struct view *view = NULL;
	int r = edit_view(edit, &view);
	if (r < 0)
		return r;

	const struct record *wanted =
		may_rebase_ref(edit, workspace, item->path) ? item->after : view_base(view, item->path);
	if (!wanted)
		return 0;

	struct record base = *wanted;
	base.flags |= RECORD_FROZEN;
	return edit_set_base(edit, item->path, &base);
}

/* The latest commit on @synced's HEAD that is a copy of one which @applied has brought to the host. */
static const struct own_commit *find_last_copy(struct session_repo *synced,
					       const struct session_repo *applied)
{
	const struct own_commit *last = NULL;

	session_repo_mark_ancestors(synced, &synced->now.head.id);
	for (const struct own_commit *own = applied->commits; own; own = own->hh.next) {
		const struct own_commit *copy = last ? last->hh.next : synced->commits;

		while (copy && !(copy->marked && streq(copy->commit.author, own->commit.author) &&
				 streq(copy->commit.message, own->commit.message)))
			copy = copy->hh.next;
		last = copy && own->replayed ? copy : last;
	}
	return last;
}

/* A sync since the point has made the applied commits again, and the branch's base must pass those too. */
static int rebase_synced_branch(struct edit *edit, const struct workspace *workspace,
				const struct session_repo *work)
{
	auto_free char *path = path_join(work->common_dir, work->now.head.branch ?: "");
	auto_git_files struct git_files files = { 0 };
	auto_session_repo struct session_repo *synced = NULL;
	struct view *view = NULL;

	if (!work->now.head.branch || !past_base_has_moved(workspace, path))
		return 0;

	int r = edit_view(edit, &view) ?: git_files_load(workspace->store, view, &files)
		?: session_repo_open(&files, work->root, &synced);
	const struct own_commit *last = synced && same_branch(&synced->now.head, &work->now.head)
						? find_last_copy(synced, work)
						: NULL;
	if (r < 0 || !last)
		return r;

	auto_free char *text = xformat("%s\n", last->id.hex);
	return put_base_text(edit, path, text, RECORD_FROZEN);
}

int rebase_git(struct edit *edit, const struct workspace *workspace, const struct session_repo *work)
{
	const struct differences held = git_files_below(work->files, work->common_dir);
	auto_free char *head = path_join(work->git_dir, "HEAD");
	int r = 0;

	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		const char *name = path_below(item->path, work->common_dir);

		if (!item->unchanged && !S_ISDIR(item->after->mode) &&
		    (streq(item->path, head) || ref_is_branch_or_tag(name) || streq(name, "packed-refs") ||
		     path_below(name, "reftable")))
			r = rebase_ref_file(edit, workspace, item);
	}
	return r ?: rebase_synced_branch(edit, workspace, work);
}

void skip_applied_commits(const struct workspace *workspace, struct git_files *files)
{
	for (size_t i = 0; workspace->past && i < files->list.count; i++) {
		struct difference *item = &files->list.items[i];
		const struct record *base = past_base(workspace, item->path);
		const bool holds_refs =
			strstr(item->path, "/refs/heads/") || strstr(item->path, "/reftable/") ||
			streq(path_name(item->path), "HEAD") || streq(path_name(item->path), "packed-refs");

		if (holds_refs && base && S_ISREG(base->mode) &&
		    base != view_base(workspace->view, item->path)) {
			item->before = base;
			item->unchanged = record_same_content(files->store, base, item->after) == 1;
		}
	}
}
