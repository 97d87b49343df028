#include "tools/apply/sync_git.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "tools/apply/follow_host.h"
#include "tools/apply/put_git.h"
#include "tools/git/renames.h"
#include "tools/git/replay.h"
#include "tools/transaction/transaction.h"

void replayed_free(struct replayed *replayed)
{
	ref_moves_free(&replayed->moves);
	ref_moves_free(&replayed->switch_moves);
	buf_free(&replayed->objects);
	free(replayed->index);
	session_repo_close(&replayed->work);
}

static bool same_refs(const struct refs *a, const struct refs *b)
{
	for (size_t i = 0; i < a->count; i++)
		if (!oid_equal(&a->items[i].id, &refs_find(b, a->items[i].name)->id))
			return false;
	return a->count == b->count && same_branch(&a->head, &b->head) && oid_equal(&a->head.id, &b->head.id);
}

static struct git_entry staged_entry(const struct session_index *index, const char *name)
{
	const struct index_entry *found = session_index_find(index, name);

	return found ? (struct git_entry){ found->mode, oid_of(found->id) } : no_entry;
}

/* What the user had staged when the session came to the index is not the session's. */
static void add_if_staged(const struct session_index *now, const struct session_index *base, const char *name,
			  const struct git_entry *committed, struct entry_edits *out)
{
	const struct git_entry staged = staged_entry(now, name);
	const struct git_entry users = base->entries.count ? staged_entry(base, name) : *committed;

	if (!entry_equal(&staged, committed) && !entry_equal(&staged, &users) && !S_ISDIR(staged.mode) &&
	    (staged.mode || !session_index_skips(now, name)))
		entry_edits_add(out, name, committed, &staged);
}

/* Adds an edit from the session's HEAD for each file that the session has staged itself. */
static int find_staged(const struct session_repo *work, const struct session_index *now,
		       struct entry_edits *out)
{
	auto_session_index struct session_index base = { 0 };
	auto_entry_edits struct entry_edits committed = { 0 };
	int r = tree_compare(work->repo, &no_oid, &work->now.head.id, &committed);

	/* Once a session has its own branch checked out, the user's index has no part in its own. */
	if (!work->tie.branch)
		session_index_read(work->files, SIDE_BASE, work->git_dir, &base);
	for (size_t i = 0; i < committed.count; i++)
		add_if_staged(now, &base, committed.items[i].path, &committed.items[i].after, out);
	for (size_t i = 0; i < now->entries.count; i++)
		if (!entry_edits_find(&committed, now->entries.items[i].path))
			add_if_staged(now, &base, now->entries.items[i].path, &no_entry, out);
	return r;
}

static int admit_blobs(const struct session_repo *work, const struct entry_edits *staged,
		       const struct oid *tip)
{
	auto_buf struct buf blobs = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < staged->count; i++) {
		const struct entry_edit *edit = &staged->items[i];
		struct git_entry replayed;

		r = tree_lookup(work->repo, tip, edit->path, &replayed);
		if (r == 0 && S_ISREG(edit->after.mode) && !entry_equal(&replayed, &edit->before))
			buf_printf(&blobs, "%s\n", edit->after.id.hex);
	}
	return r < 0 || !blobs.length ? r : session_repo_admit(work, &blobs);
}

/* Makes @edit again on the replayed HEAD, under the name that the file has there. Where it meets the user's
 * lines it wins, as the session's file does. */
static int move_staged(struct replayed *replayed, struct renames *renames, struct entry_edit *edit)
{
	const struct git_entry staged = edit->after;
	struct git_entry mine;
	const char *moved = NULL;
	int r = tree_lookup(renames->repo, &renames->after, edit->path, &mine);

	if (r == 0 && !mine.mode && edit->before.mode && edit->after.mode)
		r = renames_follow(renames, edit->path, &moved);
	if (r == 0 && moved) {
		free(edit->path);
		edit->path = xstrdup(moved);
		r = tree_lookup(renames->repo, &renames->after, moved, &mine);
	}
	if (r == 0)
		r = entry_merge_at(renames->repo, edit->path, &edit->before, &mine, &staged, MERGE_SESSION,
				   &edit->after);
	if (r == 0 && S_ISREG(edit->after.mode) && !oid_equal(&edit->after.id, &staged.id))
		buf_printf(&replayed->objects, "%s\n", edit->after.id.hex);
	return r;
}

static int add_staged(struct replayed *replayed, const struct session_index *now, const struct oid *tip,
		      struct entry_edits *edits)
{
	const struct session_repo *work = replayed->work;
	auto_renames struct renames renames = { work->repo, work->now.head.id, *tip };
	int r = find_staged(work, now, edits) ?: admit_blobs(work, edits, tip);

	for (size_t i = 0; r == 0 && i < edits->count; i++)
		r = move_staged(replayed, &renames, &edits->items[i]);
	return r;
}

/* Adds those of @more whose paths have no edit yet. */
static void add_other_paths(struct entry_edits *edits, const struct entry_edits *more)
{
	entry_edits_sort(edits);
	for (size_t i = 0, count = edits->count; i < more->count; i++)
		if (!entry_edits_find(&(struct entry_edits){ edits->items, count }, more->items[i].path))
			entry_edits_add(edits, more->items[i].path, &more->items[i].before,
					&more->items[i].after);
}

void keep_sparse_marks(const struct session_index *now, const struct git_index *host,
		       struct entry_edits *edits)
{
	auto_entry_edits struct entry_edits marked = { 0 };

	for (size_t i = 0; i < host->count; i++)
		if (!host->items[i].sparse && !host->items[i].assumed_unchanged &&
		    session_index_skips(now, host->items[i].path))
			entry_edits_add(&marked, host->items[i].path, &host->items[i].entry,
					&host->items[i].entry);
	add_other_paths(edits, &marked);
	for (size_t i = 0; i < edits->count; i++) {
		edits->items[i].before = index_find(host, edits->items[i].path)->entry;
		edits->items[i].sparse = session_index_skips(now, edits->items[i].path) &&
					 !index_find(host, edits->items[i].path)->assumed_unchanged;
	}
}

/* The host's index, taken to the replayed HEAD, with what the session had staged. */
static int write_index(struct replayed *replayed)
{
	const struct session_repo *work = replayed->work;
	auto_entry_edits struct entry_edits committed = { 0 };
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_index struct git_index host = { 0 };
	auto_session_index struct session_index now = { 0 };
	const struct oid *tip = &replayed->moves.head_to.id;
	int r = index_read(work->repo, NULL, &host);
	if (r == 0)
		r = work->tie.branch ? index_compare(work->repo, &host, tip, &committed)
				     : tree_compare(work->repo, &work->host.head.id, tip, &committed);
	if (view_git_is_frozen(work->files->view, work->git_dir))
		session_index_read(work->files, SIDE_SESSION, work->git_dir, &now);
	if (r == 0 && now.entries.count)
		r = add_staged(replayed, &now, tip, &edits);
	add_other_paths(&edits, &committed);
	keep_sparse_marks(&now, &host, &edits);
	if (r < 0 || !edits.count)
		return r;
	replayed->index = path_join(work->repo->scratch, "index");
	return index_write_edited(work->repo, &edits, replayed->index);
}

static void list_new_commits(struct replayed *replayed)
{
	const struct session_repo *work = replayed->work;

	for (const struct own_commit *own = work->commits; own; own = own->hh.next)
		if (own->replayed && !oid_equal(&own->becomes, &own->id)) {
			buf_printf(&replayed->objects, "%s\n", own->becomes.hex);
			replayed->commit_count++;
		}
	for (size_t i = 0; replayed->commit_count && i < replayed->moves.count; i++)
		if (ref_is_branch_or_tag(replayed->moves.items[i].name) &&
		    oid_is_set(&replayed->moves.items[i].to) &&
		    !strings_has(&work->shallow_refs, replayed->moves.items[i].name))
			buf_printf(&replayed->objects, "%s\n", replayed->moves.items[i].to.hex);
	if (replayed->commit_count && oid_is_set(&work->host.head.id))
		buf_printf(&replayed->objects, "^%s\n", work->host.head.id.hex);
}

/* The session's stash, notes and remote-tracking refs stay its own, unless the host has moved them too. */
static void keep_other_refs(struct replayed *replayed)
{
	const struct session_repo *work = replayed->work;
	auto_strings struct strings names = { 0 };

	session_repo_changed_refs(work, &names);
	strings_foreach(name, &names) {
		const struct oid *host = &refs_find(&work->host, *name)->id;

		if (!ref_is_branch_or_tag(*name) &&
		    (streq(*name, STASH) || oid_equal(host, &refs_find(&work->base, *name)->id)))
			ref_moves_set(&replayed->moves, *name, host, &refs_find(&work->now, *name)->id);
	}
	strings_foreach(name, &work->shallow_refs)
		if (!oid_is_set(&refs_find(&work->host, *name)->id))
			ref_moves_set(&replayed->moves, *name, &(struct oid){ 0 },
				      &refs_find(&work->now, *name)->id);
}

static int replay(struct replayed *replayed)
{
	struct session_repo *work = replayed->work;
	const char *host_busy = work->tie.branch ? NULL : host_operation(work->repo);

	if (work->busy)
		return fail(-EINPROGRESS, "the session is in the middle of %s", work->busy);
	if (host_busy && session_repo_moved_head(work))
		return fail(-EINPROGRESS, "you are in the middle of %s", host_busy);

	const struct replay_options options = { MERGE_MARKERS, .for_session = true,
						.after_apply = session_has_apply(work->files->store) > 0 };
	int r = replay_all(work, &options, &replayed->moves);
	keep_other_refs(replayed);
	list_new_commits(replayed);
	return r ?: write_index(replayed);
}

/* Has the session's work count as begun on the branch that the user has switched to since. */
static void follow_switch(struct session_repo *work, struct ref_moves *moves)
{
	auto_free char *left = xstrdup_or_null(work->base.head.branch);
	const char *branch = work->host.head.branch;
	const bool stayed = same_branch(&work->now.head, &work->base.head);
	const struct oid base = work->base.head.id;
	const struct oid tip = stayed ? work->now.head.id : base;
	const struct oid had = refs_find(&work->now, branch ?: "")->id;

	if (same_branch(&work->host.head, &work->base.head) ||
	    same_branch(&work->host.head, &work->now.head) ||
	    !oid_equal(&had, &refs_find(&work->base, branch ?: "")->id))
		return;
	head_set(&work->base.head, branch, &base);
	if (stayed)
		head_set(&work->now.head, branch, &tip);
	if (branch) {
		refs_set(&work->base, branch, &base);
		refs_set(&work->now, branch, &tip);
	}
	if (stayed && branch)
		ref_moves_set(moves, branch, &had, &tip);
	if (stayed && left) {
		refs_set(&work->now, left, &base);
		ref_moves_set(moves, left, &tip, &base);
	}
}

static bool is_up_to_date(const struct session_repo *work)
{
	if (work->tie.branch && (!oid_equal(&work->tie.files, &work->host.head.id) ||
				 !view_git_is_frozen(work->files->view, work->git_dir)))
		return false;
	return same_refs(&work->base, &work->host);
}

int replay_plan(const struct git_files *files, const char *root, bool follows_switch,
		struct replayed *replayed)
{
	int r = repo_exists(root) ? session_repo_open(files, root, &replayed->work) : 0;
	struct session_repo *work = replayed->work;

	if (r < 0 || !work)
		return r;
	if (work->is_gone || work->damage || is_up_to_date(work)) {
		session_repo_close(&replayed->work);
		return 0;
	}
	if (follows_switch && session_repo_moved_head(work))
		follow_switch(work, &replayed->switch_moves);
	return replay(replayed);
}

/* What was frozen must be what the replay was made on, or the session would undo the difference. */
static int check_host_stood_still(const struct session_repo *work)
{
	auto_refs struct refs now = { 0 };
	int r = refs_read(work->repo, &now);

	if (r < 0 || same_refs(&now, &work->host))
		return r;
	r = fail(-EAGAIN, "the repository changed while the session was being replayed");
	hint("nothing was changed; try again");
	return r;
}

int replay_store(struct edit *edit, struct replayed *replayed)
{
	struct session_repo *work = replayed->work;

	session_repo_untie_host(work, &replayed->moves);
	bool has_own = work->tie.branch || replayed->moves.count || ref_moves_change_head(&replayed->moves) ||
		       replayed->index;

	/* Its objects are all kept if it has anything that may name them. */
	work->has_strays = work->has_strays || has_own;
	int r = git_follow_host(edit, work);
	if (r < 0 || !has_own)
		return r;

	r = edit_freeze_git(edit, work->git_dir) ?: edit_freeze_git(edit, work->common_dir);
	if (r == 0 && replayed->objects.length)
		r = put_objects(edit, work->repo, &replayed->objects);
	if (r == 0 && replayed->index)
		r = put_file(edit, work->git_dir, "index", replayed->index, 0644);
	return r ?: put_refs(edit, work, &replayed->moves) ?: check_host_stood_still(work);
}
