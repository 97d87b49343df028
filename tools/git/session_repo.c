#include "tools/git/session_repo.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"

struct own_commit *work_commit(const struct work *work, const struct oid *id)
{
	struct own_commit *own = NULL;

	HASH_FIND_STR(work->commits, id->hex, own);
	return own;
}

bool work_moved_head(const struct work *work)
{
	return !same_branch(&work->base.head, &work->now.head) ||
	       !oid_equal(&work->base.head.id, &work->now.head.id);
}

void work_changed_refs(const struct work *work, struct strings *out)
{
	const struct refs *sides[] = { &work->base, &work->now };

	for (size_t side = 0; side < countof(sides); side++)
		for (size_t i = 0; i < sides[side]->count; i++) {
			const struct ref *ref = &sides[side]->items[i];

			if (!oid_equal(&ref->id, &refs_find(sides[!side], ref->name)->id))
				strings_add(out, ref->name);
		}
	strings_sort_unique(out);
}

bool ref_is_carried(const char *name)
{
	return after_prefix(name, BRANCHES) || after_prefix(name, TAGS);
}

static int describe_ref(const struct work *work, const char *name, struct strings *out)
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
	strings_push(out, xformat("%s %s '%s'", verb, is_tag ? "tag" : "branch", ref_short_name(name)));
	return 0;
}

int work_describe_refs(const struct work *work, struct strings *out)
{
	auto_strings struct strings names = { 0 };
	const char *branch = work->now.head.branch;
	int r = 0;

	work_changed_refs(work, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		if (ref_is_carried(names.items[i]))
			r = describe_ref(work, names.items[i], out);
	if (!work->is_new && !same_branch(&work->base.head, &work->now.head))
		strings_push(out, branch ? xformat("ends on branch '%s'", ref_short_name(branch))
					 : xstrdup("ends on no branch"));
	return r;
}

static bool is_object_file(const char *name)
{
	const char *pack = after_prefix(name, "pack/");

	if (pack)
		return !strchr(pack, '/') && (has_suffix(pack, ".pack") || has_suffix(pack, ".idx"));
	return strspn(name, "0123456789abcdef") == 2 && name[2] == '/' &&
	       !name[3 + strspn(name + 3, "0123456789abcdef")];
}

int work_copy_objects(const struct work *work, const char *to, bool pinned)
{
	auto_free char *folder = path_join(work->common_dir, "objects");
	const struct differences held = git_files_below(work->files, folder);
	int r = 0;

	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		const struct record *record = item->before->mode ? item->before : item->after;
		const char *name = path_below(item->path, folder);
		auto_free char *copy = path_join(to, name);

		if (!S_ISREG(record->mode) || !is_object_file(name) || pinned != (record == item->before))
			continue;
		if (!pinned || access(item->path, F_OK) < 0)
			r = git_file_copy(work->files, record, copy);
	}
	return r;
}

int work_admit(const struct work *work, const struct buf *revisions)
{
	auto_free char *untrusted = path_join(work->repo->scratch, "untrusted");
	int r = make_folders(work->repo->scratch_fd, "untrusted/info", 0700);

	if (r == 0)
		r = or_errno(linkat(work->repo->scratch_fd, "objects/info/alternates", work->repo->scratch_fd,
				    "untrusted/info/alternates", 0));
	if (r < 0)
		return fail_errno(r, "cannot make '%s'", untrusted);
	r = work_copy_objects(work, untrusted, false);
	if (r == 0 && objects_admit(work->repo, untrusted, revisions) < 0) {
		r = work_copy_objects(work, untrusted, true);
		if (r == 0)
			r = objects_admit(work->repo, untrusted, revisions);
	}
	remove_tree(AT_FDCWD, untrusted);
	return r;
}

static void add_revision(struct buf *revisions, const char *prefix, const struct oid *id)
{
	if (oid_is_set(id))
		buf_printf(revisions, "%s%s\n", prefix, id->hex);
}

/* Adds HEAD and the branches and tags that the session changed, as @side has them. */
static void add_tips(const struct work *work, const struct refs *side, const char *prefix, struct buf *out)
{
	auto_strings struct strings names = { 0 };

	work_changed_refs(work, &names);
	strings_foreach(name, &names)
		if (ref_is_carried(*name))
			add_revision(out, prefix, &refs_find(side, *name)->id);
	add_revision(out, prefix, &side->head.id);
}

static void exclude_host(const struct work *work, struct buf *out)
{
	for (size_t i = 0; i < work->host.count; i++)
		add_revision(out, "^", &work->host.items[i].id);
	add_revision(out, "^", &work->host.head.id);
}

static int list_commits(const struct work *work, const struct buf *revisions, struct strings *out)
{
	auto_buf struct buf text = { 0 };
	int r = git_run(work->repo, &(struct git_call){ WORDS("rev-list", "--topo-order", "--reverse",
							      "--ignore-missing", "--stdin"),
							.input = revisions, .output = &text });

	strings_split(out, buf_text(&text), "\n");
	return r;
}

static int load_commits(struct work *work)
{
	auto_buf struct buf revisions = { 0 };
	auto_strings struct strings all = { 0 };
	auto_strings struct strings unpublished = { 0 };

	add_tips(work, &work->now, "", &revisions);
	add_tips(work, &work->base, "^", &revisions);
	exclude_host(work, &revisions);
	int r = list_commits(work, &revisions, &all);

	size_t length = revisions.length;
	for (size_t i = 0; i < work->now.count; i++)
		if (after_prefix(work->now.items[i].name, REMOTES))
			add_revision(&revisions, "^", &work->now.items[i].id);
	bool has_remotes = revisions.length > length;
	if (r == 0 && has_remotes)
		r = list_commits(work, &revisions, &unpublished);

	for (size_t i = 0; r == 0 && i < all.count; i++) {
		struct own_commit *own = xalloc(sizeof(*own));

		oid_parse(all.items[i], &own->id);
		own->published = has_remotes;
		HASH_ADD_STR(work->commits, id.hex, own);
		r = commit_read(work->repo, &own->id, &own->commit);
	}
	for (size_t i = 0; r == 0 && i < unpublished.count; i++) {
		struct oid id = { 0 };

		if (oid_parse(unpublished.items[i], &id) && work_commit(work, &id))
			work_commit(work, &id)->published = false;
	}
	return r;
}

static int take_commits(struct work *work)
{
	auto_strings struct strings changed = { 0 };
	auto_buf struct buf revisions = { 0 };

	work_changed_refs(work, &changed);
	if (!changed.count && !work_moved_head(work))
		return 0;
	add_tips(work, &work->now, "", &revisions);
	add_tips(work, &work->base, "", &revisions);
	exclude_host(work, &revisions);

	int r = work_admit(work, &revisions);
	if (r < 0 && oid_is_set(&work->base.head.id) && strstr(error_message(r), work->base.head.id.hex))
		return fail(r,
			    "this repository lacks %.12s, the commit that the session started from; fetch it "
			    "first",
			    work->base.head.id.hex);
	return r < 0 ? r : load_commits(work);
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

static bool holds_refs(const struct work *work)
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

static void read_session(struct work *work)
{
	int r = 0;

	work->is_gone = !git_file(work->files, SIDE_SESSION, work->git_dir, "HEAD")->mode ||
			!git_file(work->files, SIDE_SESSION, work->root, ".git")->mode;
	bool follows = work->is_gone || !holds_refs(work);
	if (!follows) {
		r = work_read_refs(work, SIDE_SESSION, &work->now);
		if (r == 0 && !work->is_new && git_file(work->files, SIDE_BASE, work->git_dir, "HEAD")->mode)
			r = work_read_refs(work, SIDE_BASE, &work->base);
		else if (r == 0)
			work->base.head.branch = xstrdup_or_null(work->host.head.branch);
		if (r == 0)
			r = take_commits(work);
		work->busy = operation_in_progress(work->git_dir, session_has, (void *)work->files);
		if (!work->busy && !work->base.busy)
			work->busy = work->now.busy;
	}
	if (r < 0) {
		work->damage = xstrdup(error_message(r));
		error_clear();
	}
	if (follows || r < 0) {
		copy_refs(&work->host, &work->base);
		copy_refs(&work->host, &work->now);
	}
	work_find_strays(work);
}

/* A shallow clone's commits have parents that it lacks on purpose. */
static int copy_shallow_marks(const struct work *work)
{
	auto_free char *path = path_join(work->repo->git_dir, "shallow");
	auto_buf struct buf text = { 0 };
	auto_buf struct buf marks = { 0 };
	struct oid id;

	git_file_read(work->files, SIDE_SESSION, work->git_dir, "shallow", &text);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (oid_parse(line, &id))
			add_revision(&marks, "", &id);

	int r = marks.length ? write_file(AT_FDCWD, path, marks.data, marks.length, false) : 0;
	return r < 0 ? fail_errno(r, "cannot write '%s'", path) : 0;
}

/* Leaves the repo NULL if the session has none here either, or only a worktree of another. */
static int open_new(struct work *work)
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

	/* Its settings are not obeyed; this only tells how long its names are. */
	git_file_read(files, SIDE_SESSION, work->git_dir, "config", &text);
	size_t length = strcasestr(text.data, "objectformat = sha256") ? SHA256_HEX_LENGTH : SHA1_HEX_LENGTH;
	int r = repo_create(files->project, work->root, length, &work->repo);
	return r < 0 ? r : copy_shallow_marks(work);
}

static int open_existing(struct work *work)
{
	int r = repo_open(work->files->project, work->root, &work->repo);

	if (r == 0) {
		work->git_dir = xstrdup(work->repo->git_dir);
		work->common_dir = xstrdup(work->repo->common_dir);
	}
	return r;
}

int work_open(const struct git_files *files, const char *root, struct work **ret)
{
	auto_work struct work *work = xalloc(sizeof(*work));

	work->files = files;
	work->root = xstrdup(root);
	int r = repo_exists(root) ? open_existing(work) : open_new(work);
	if (r == 0 && work->repo)
		r = refs_read(work->repo, &work->host);
	if (r < 0)
		return r;
	if (work->repo)
		read_session(work);
	*ret = work->repo ? take(work) : NULL;
	return 0;
}

void work_close(struct work **variable)
{
	auto_free struct work *work = take(*variable);

	if (!work)
		return;
	struct own_commit *own = work->commits;
	HASH_CLEAR(hh, work->commits);
	while (own) {
		auto_free struct own_commit *done = own;

		own = own->hh.next;
		commit_free(&done->commit);
	}
	refs_free(&work->base);
	refs_free(&work->now);
	refs_free(&work->host);
	strings_free(&work->left_behind);
	repo_close(&work->repo);
	free(work->root);
	free(work->git_dir);
	free(work->common_dir);
	free(work->damage);
}
