#include "tools/git/session_repo.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/session_index.h"

bool session_repo_moved_head(const struct session_repo *work)
{
	return !same_branch(&work->base.head, &work->now.head) ||
	       !oid_equal(&work->base.head.id, &work->now.head.id);
}

void session_repo_changed_refs(const struct session_repo *work, struct strings *out)
{
	const struct refs *sides[] = { &work->base, &work->now };

	for (size_t side = 0; side < countof(sides); side++)
		for (size_t i = 0; i < sides[side]->count; i++) {
			const struct ref *ref = &sides[side]->items[i];

			if (!oid_equal(&ref->id, &refs_find(sides[!side], ref->name)->id) &&
			    !strings_has(&work->shallow_refs, ref->name))
				strings_add(out, ref->name);
		}
	strings_sort_unique(out);
}

bool session_repo_has_git_changes(const struct session_repo *work)
{
	auto_strings struct strings names = { 0 };
	bool any = work->is_new || work->damage || work->busy || session_repo_moved_head(work);

	session_repo_changed_refs(work, &names);
	strings_foreach(name, &names)
		any = any || ref_is_branch_or_tag(*name);
	return any;
}

bool ref_is_branch_or_tag(const char *name)
{
	return after_prefix(name, BRANCHES) || after_prefix(name, TAGS);
}

static int describe_ref(const struct session_repo *work, const char *name, struct strings *out)
{
	const struct oid *base = &refs_find(&work->base, name)->id;
	const struct oid *now = &refs_find(&work->now, name)->id;
	bool is_tag = after_prefix(name, TAGS);
	const char *verb = !oid_is_set(base) ? "new" : !oid_is_set(now) ? "deleted" : is_tag ? "moved" : NULL;

	if (!verb) {
		int r = work->damage ? 1 : commit_descends(work->repo, now, base);

		if (r < 0 || (r && streq(name, work->now.head.branch ?: "")))
			return r < 0 ? r : 0;
		verb = r ? "moved" : "rewrote";
	}
	strings_push(out, xformat("%s %s '%s'", verb, ref_kind(name), ref_short_name(name)));
	return 0;
}

int session_repo_describe_refs(const struct session_repo *work, struct strings *out)
{
	auto_strings struct strings names = { 0 };
	const char *branch = work->now.head.branch;
	int r = 0;

	session_repo_changed_refs(work, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		if (ref_is_branch_or_tag(names.items[i]))
			r = describe_ref(work, names.items[i], out);
	if (!work->is_new && !same_branch(&work->base.head, &work->now.head))
		strings_push(out, branch ? xformat("ends on branch '%s'", ref_short_name(branch))
					 : xstrdup("ends on no branch"));
	if (work->busy)
		strings_push(out, xformat("is in the middle of %s", work->busy));
	return r;
}

static void copy_refs(const struct refs *from, struct refs *to)
{
	refs_free(to);
	to->head = (struct head){ xstrdup_or_null(from->head.branch), from->head.id };
	for (size_t i = 0; i < from->count; i++)
		refs_set(to, from->items[i].name, &from->items[i].id);
}

static bool session_has(const char *path, void *files)
{
	const struct record *record = git_file(files, SIDE_SESSION, path, "");

	/* What the host is in the middle of shows through, and is not the session's. */
	return record->mode && git_files_below(files, path).count;
}

static bool holds_refs(const struct session_repo *work)
{
	const char *const folders[] = { work->git_dir, work->common_dir, work->common_dir, work->common_dir };
	const char *const names[] = { "HEAD", "refs", "packed-refs", "reftable" };

	for (size_t i = 0; i < countof(names); i++) {
		auto_free char *path = path_join(folders[i], names[i]);

		if (git_files_below(work->files, path).count)
			return true;
	}
	return false;
}

/* A stash that was popped into a conflict leaves no trace but these. The user's own are not counted. */
static void find_unmerged(struct session_repo *work)
{
	auto_session_index struct session_index now = { 0 };
	auto_session_index struct session_index base = { 0 };

	session_index_read(work->files, SIDE_SESSION, work->git_dir, &now);
	for (size_t i = 0; i < now.entries.count; i++) {
		const struct index_entry *entry = &now.entries.items[i];

		if (entry->stage && !base.entries.count)
			session_index_read(work->files, SIDE_BASE, work->git_dir, &base);

		const struct index_entry *found =
			entry->stage ? session_index_find(&base, entry->path) : NULL;
		if (entry->stage && !(found && found->stage))
			strings_add(&work->unmerged, entry->path);
	}
	strings_sort_unique(&work->unmerged);
	if (work->unmerged.count && !work->busy)
		work->busy = "settling a conflict";
}

bool session_repo_has_setting(const struct session_repo *work, const char *line)
{
	auto_buf struct buf text = { 0 };

	git_file_read(work->files, SIDE_SESSION, work->common_dir, "config", &text);
	return strcasestr(buf_text(&text), line);
}

/* With no files to go with it, the branch that HEAD names is like any other. */
static void forget_heads(struct session_repo *work)
{
	head_set(&work->base.head, NULL, &no_oid);
	head_set(&work->now.head, NULL, &no_oid);
}

static void read_session(struct session_repo *work)
{
	int r = 0;

	work->is_gone = !git_file(work->files, SIDE_SESSION, work->git_dir, "HEAD")->mode ||
			(!work->is_bare && !git_file(work->files, SIDE_SESSION, work->root, ".git")->mode);
	bool follows = work->is_gone || !holds_refs(work);
	if (!follows) {
		r = session_repo_read_refs(work, SIDE_SESSION, &work->now);
		if (r == 0 && !work->is_new && git_file(work->files, SIDE_BASE, work->git_dir, "HEAD")->mode)
			r = session_repo_read_refs(work, SIDE_BASE, &work->base);
		else if (r == 0)
			work->base.head.branch = xstrdup_or_null(work->host.head.branch);
		session_repo_tie_base(work);
		if (work->is_bare)
			forget_heads(work);
		if (r == 0)
			r = session_repo_take_commits(work);
		work->busy = operation_in_progress(work->git_dir, session_has, (void *)work->files);
		if (!work->busy && !work->base.busy)
			work->busy = work->now.busy;
		find_unmerged(work);
	}
	if (r < 0) {
		work->damage = xstrdup(error_message(r));
		error_clear();
	}
	session_repo_tie_host(work);
	if (follows || r < 0) {
		copy_refs(&work->host, &work->base);
		copy_refs(&work->host, &work->now);
	}
	session_repo_find_strays(work);
}

/* A shallow clone's commits have parents that it lacks on purpose. */
static int copy_shallow_marks(const struct session_repo *work)
{
	auto_free char *path = path_join(work->repo->git_dir, "shallow");
	auto_buf struct buf text = { 0 };
	auto_buf struct buf marks = { 0 };
	struct oid id;

	git_file_read(work->files, SIDE_SESSION, work->git_dir, "shallow", &text);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (oid_parse(line, &id) && oid_is_set(&id))
			buf_printf(&marks, "%s\n", id.hex);

	int r = marks.length ? write_file(AT_FDCWD, path, marks.data, marks.length, false) : 0;
	return r < 0 ? fail_errno(r, "cannot write '%s'", path) : 0;
}

/* Leaves the repo NULL if the session has none here either, or only a worktree of another. */
static int open_new(struct session_repo *work)
{
	const struct git_files *files = work->files;
	auto_buf struct buf text = { 0 };

	git_file_read(files, SIDE_SESSION, work->root, ".git", &text);
	buf_resize(&text, strcspn(buf_text(&text), "\r\n"));
	work->git_dir = path_absolute(work->root, after_prefix(text.data, "gitdir: ") ?: ".git");
	work->common_dir = xstrdup(work->git_dir);
	work->is_new = true;
	if (!holds_refs(work) || !git_file(files, SIDE_SESSION, work->git_dir, "HEAD")->mode ||
	    git_file(files, SIDE_SESSION, work->git_dir, "commondir")->mode)
		return 0;

	size_t length =
		session_repo_has_setting(work, "objectformat = sha256") ? SHA256_HEX_LENGTH : SHA1_HEX_LENGTH;
	int r = repo_create(files->project, work->root, length, &work->repo);
	return r < 0 ? r : copy_shallow_marks(work);
}

static int open_existing(struct session_repo *work)
{
	int r = repo_open(work->files->project, work->root, &work->repo);

	if (r == 0) {
		work->git_dir = xstrdup(work->repo->git_dir);
		work->common_dir = xstrdup(work->repo->common_dir);
	}
	return r;
}

int session_repo_open(const struct git_files *files, const char *root, struct session_repo **ret)
{
	auto_session_repo struct session_repo *work = xalloc(sizeof(*work));

	work->files = files;
	work->root = xstrdup(root);
	work->is_bare = !path_below(root, files->project->root) && is_bare_repository(root);
	int r = work->is_bare || repo_exists(root) ? open_existing(work) : open_new(work);
	if (r == 0 && work->repo)
		r = refs_read(work->repo, &work->host);
	if (r < 0)
		return r;
	if (!work->is_new && streq(root, files->project->root))
		tie_read(files->store, files->view, &work->tie);
	if (work->repo)
		read_session(work);
	*ret = work->repo ? take(work) : NULL;
	return 0;
}

void session_repo_close(struct session_repo **variable)
{
	auto_free struct session_repo *work = take(*variable);

	if (!work)
		return;
	hash_drain(own, work->commits) {
		commit_free(&own->commit);
		entry_edits_free(&own->shared);
		free(own);
	}
	refs_free(&work->base);
	refs_free(&work->now);
	refs_free(&work->host);
	tie_free(&work->tie);
	free(work->checkout.branch);
	strings_free(&work->shallow_refs);
	strings_free(&work->unmerged);
	strings_free(&work->left_behind);
	strings_free(&work->applied);
	repo_close(&work->repo);
	free(work->root);
	free(work->git_dir);
	free(work->common_dir);
	free(work->damage);
}
