/* The commits of a session's repository: checking their objects into the quarantine, and listing them. */
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/process.h"
#include "tools/git/session_repo.h"

struct own_commit *session_repo_commit(const struct session_repo *work, const struct oid *id)
{
	struct own_commit *own = NULL;

	HASH_FIND_STR(work->commits, id->hex, own);
	return own;
}

static bool is_object_file(const char *name)
{
	const char *pack = after_prefix(name, "pack/");

	if (pack)
		return !strchr(pack, '/') && (has_suffix(pack, ".pack") || has_suffix(pack, ".idx"));
	return strspn(name, "0123456789abcdef") == 2 && name[2] == '/' &&
	       !name[3 + strspn(name + 3, "0123456789abcdef")];
}

int session_repo_copy_objects(const struct session_repo *work, const char *to, bool pinned)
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

int session_repo_admit(const struct session_repo *work, const struct buf *revisions)
{
	auto_free char *untrusted = path_join(work->repo->scratch, "untrusted");
	int r = make_folders(work->repo->scratch_fd, "untrusted/info", 0700);

	if (r == 0)
		r = or_errno(linkat(work->repo->scratch_fd, "objects/info/alternates", work->repo->scratch_fd,
				    "untrusted/info/alternates", 0));
	if (r < 0)
		return fail_errno(r, "cannot make '%s'", untrusted);
	r = session_repo_copy_objects(work, untrusted, false);
	if (r == 0 && objects_admit(work->repo, untrusted, revisions) < 0) {
		r = session_repo_copy_objects(work, untrusted, true);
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
static void add_tips(const struct session_repo *work, const struct refs *side, const char *prefix,
		     struct buf *out)
{
	auto_strings struct strings names = { 0 };

	session_repo_changed_refs(work, &names);
	strings_foreach(name, &names)
		if (ref_is_branch_or_tag(*name))
			add_revision(out, prefix, &refs_find(side, *name)->id);
	add_revision(out, prefix, &side->head.id);
}

void session_repo_exclude_host(const struct session_repo *work, struct buf *revisions)
{
	for (size_t i = 0; i < work->host.count; i++)
		add_revision(revisions, "^", &work->host.items[i].id);
	add_revision(revisions, "^", &work->host.head.id);
}

static int list_commits(const struct session_repo *work, const struct buf *revisions, struct strings *out)
{
	const char *const *words =
		WORDS("rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin");

	return git_run_lines(work->repo, (struct git_call){ words, .input = revisions }, out);
}

static int load_commits(struct session_repo *work)
{
	auto_buf struct buf revisions = { 0 };
	auto_strings struct strings all = { 0 };
	auto_strings struct strings unpublished = { 0 };

	add_tips(work, &work->now, "", &revisions);
	add_tips(work, &work->base, "^", &revisions);
	session_repo_exclude_host(work, &revisions);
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

		if (oid_parse(unpublished.items[i], &id) && session_repo_commit(work, &id))
			session_repo_commit(work, &id)->published = false;
	}
	return r;
}

/* The host cannot take a ref whose history a shallow fetch has cut off. Returns whether there are any. */
static bool set_aside_shallow(struct session_repo *work, const struct strings *names)
{
	const struct record *marks = git_file(work->files, SIDE_SESSION, work->common_dir, "shallow");

	for (size_t i = 0; marks->mode && i < names->count; i++) {
		const char *name = names->items[i];
		auto_buf struct buf revisions = { 0 };

		if (!ref_is_branch_or_tag(name) || streq(name, work->now.head.branch ?: ""))
			continue;
		add_revision(&revisions, "", &refs_find(&work->now, name)->id);
		session_repo_exclude_host(work, &revisions);
		if (session_repo_admit(work, &revisions) < 0)
			strings_add(&work->shallow_refs, name);
	}
	return work->shallow_refs.count;
}

static int admit_tips(const struct session_repo *work)
{
	auto_buf struct buf revisions = { 0 };

	add_tips(work, &work->now, "", &revisions);
	add_tips(work, &work->base, "", &revisions);
	session_repo_exclude_host(work, &revisions);
	return session_repo_admit(work, &revisions);
}

int session_repo_take_commits(struct session_repo *work)
{
	auto_strings struct strings changed = { 0 };

	session_repo_changed_refs(work, &changed);
	/* The user may have pruned the commit that the session started from. */
	if (!changed.count && !session_repo_moved_head(work) &&
	    (oid_equal(&work->base.head.id, &work->host.head.id) ||
	     commit_tree(work->repo, &work->base.head.id, &(struct oid){ 0 }) == 0))
		return 0;
	error_clear();

	int r = admit_tips(work);
	if (r < 0 && set_aside_shallow(work, &changed)) {
		error_clear();
		r = admit_tips(work);
	}
	if (r < 0 && oid_is_set(&work->base.head.id) && strstr(error_message(r), work->base.head.id.hex))
		return fail(r,
			    "this repository lacks %.12s, the commit that the session started from; fetch it "
			    "first",
			    work->base.head.id.hex);
	return r < 0 ? r : load_commits(work);
}

int session_repo_list_between(const struct session_repo *work, const struct oid *tip, const struct oid *base,
			      const struct oid *other, struct strings *out)
{
	auto_buf struct buf revisions = { 0 };

	add_revision(&revisions, "", tip);
	add_revision(&revisions, "^", base);
	add_revision(&revisions, "^", other);
	return list_commits(work, &revisions, out);
}

static int borrowed_first(const struct own_commit *a, const struct own_commit *b)
{
	return b->marked - a->marked;
}

/* No commit of the host has one of the session's before it, so putting them first keeps parents first. */
int session_repo_borrow(struct session_repo *work, const struct strings *ids)
{
	int r = 0;

	for (struct own_commit *own = work->commits; own; own = own->hh.next)
		own->marked = false;
	for (size_t i = 0; r == 0 && i < ids->count; i++) {
		struct oid id = { 0 };

		if (!oid_parse(ids->items[i], &id) || session_repo_commit(work, &id))
			continue;

		struct own_commit *own = xalloc(sizeof(*own));
		*own = (struct own_commit){ id, .published = true, .marked = true };
		HASH_ADD_STR(work->commits, id.hex, own);
		r = commit_read(work->repo, &id, &own->commit);
	}
	HASH_SORT(work->commits, borrowed_first);
	return r;
}

void session_repo_mark_parents(struct session_repo *work)
{
	const struct own_commit *last = work->commits;

	while (last && last->hh.next)
		last = last->hh.next;
	for (const struct own_commit *own = last; own; own = own->hh.prev)
		for (size_t i = 0; own->marked && i < own->commit.parent_count; i++) {
			struct own_commit *parent = session_repo_commit(work, &own->commit.parents[i]);

			if (parent)
				parent->marked = true;
		}
}

void session_repo_mark_ancestors(struct session_repo *work, const struct oid *tip)
{
	for (struct own_commit *own = work->commits; own; own = own->hh.next)
		own->marked = oid_equal(&own->id, tip);
	session_repo_mark_parents(work);
}
