#include "tools/apply/sync_git.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/apply/follow_host.h"
#include "tools/git/index.h"
#include "tools/git/objects.h"
#include "tools/git/replay.h"
#include "tools/transaction/transaction.h"

void replayed_free(struct replayed *replayed)
{
	ref_moves_free(&replayed->moves);
	strings_free(&replayed->packs);
	free(replayed->index);
	work_close(&replayed->work);
}

static bool same_refs(const struct refs *a, const struct refs *b)
{
	for (size_t i = 0; i < a->count; i++)
		if (!oid_equal(&a->items[i].id, &refs_find(b, a->items[i].name)->id))
			return false;
	return a->count == b->count && same_branch(&a->head, &b->head) && oid_equal(&a->head.id, &b->head.id);
}

/* An index that git cannot read from here, such as a split one, is taken to stage nothing. */
static bool read_index(const struct work *work, enum repo_side side, struct git_index *index)
{
	auto_free char *copy = path_join(work->repo->scratch, "their-index");
	const struct record *record = git_file(work->files, side, work->git_dir, "index");
	bool is_read = S_ISREG(record->mode) && git_file_copy(work->files, record, copy) == 0 &&
		       index_read(work->repo, copy, index) == 0;

	error_clear();
	return is_read;
}

/* Adds what the session has staged itself, where the replay left the file as its commits had it. */
static int add_staged(const struct work *work, const struct oid *tip_tree, struct entry_edits *edits)
{
	auto_index struct git_index base = { 0 };
	auto_index struct git_index now = { 0 };
	const struct git_index *const sides[] = { &now, &base };
	struct oid head_tree;

	read_index(work, SIDE_BASE, &base);
	if (!read_index(work, SIDE_SESSION, &now))
		return 0;

	int r = commit_tree(work->repo, &work->now.head.id, &head_tree);
	for (size_t side = 0; side < countof(sides); side++)
		for (size_t i = 0; r == 0 && i < sides[side]->count; i++) {
			const char *path = sides[side]->items[i].path;
			const struct git_entry *staged = &index_find(&now, path)->entry;
			struct git_entry committed;
			struct git_entry replayed;

			if (entry_equal(staged, &index_find(&base, path)->entry) || (side && staged->mode))
				continue;
			r = tree_lookup(work->repo, &head_tree, path, &committed)
				    ?: tree_lookup(work->repo, tip_tree, path, &replayed);
			if (r == 0 && !entry_equal(staged, &committed) && entry_equal(&committed, &replayed))
				entry_edits_add(edits, path, &committed, staged);
		}
	return r;
}

/* The host's index, taken to the replayed HEAD. Of two edits to one path git goes by the later. */
static int write_index(struct replayed *replayed)
{
	const struct work *work = replayed->work;
	auto_entry_edits struct entry_edits edits = { 0 };
	auto_entry_edits struct entry_edits staged = { 0 };
	auto_index struct git_index host = { 0 };
	struct oid host_tree;
	struct oid tip_tree;

	int r = commit_tree(work->repo, &work->host.head.id, &host_tree)
			?: commit_tree(work->repo, &replayed->moves.head_to.id, &tip_tree);
	if (r == 0)
		r = tree_compare(work->repo, &host_tree, &tip_tree, &edits)
			    ?: add_staged(work, &tip_tree, &staged);
	entry_edits_sort(&staged);
	for (size_t i = 0, count = staged.count; r == 0 && i < edits.count; i++)
		if (!entry_edits_find(&(struct entry_edits){ staged.items, count }, edits.items[i].path))
			entry_edits_add(&staged, edits.items[i].path, &edits.items[i].before,
					&edits.items[i].after);
	if (r < 0 || !staged.count)
		return r;

	r = index_read(work->repo, NULL, &host);
	for (size_t i = 0; i < staged.count; i++)
		staged.items[i].before = index_find(&host, staged.items[i].path)->entry;
	replayed->index = path_join(work->repo->scratch, "index");
	return r < 0 ? r : index_write_edited(work->repo, &staged, replayed->index);
}

static int pack_replayed(struct replayed *replayed)
{
	const struct work *work = replayed->work;
	auto_buf struct buf revisions = { 0 };
	bool any = false;

	for (const struct own_commit *own = work->commits; own; own = own->hh.next)
		if (own->carried && !oid_equal(&own->becomes, &own->id)) {
			buf_printf(&revisions, "%s\n", own->becomes.hex);
			replayed->commit_count++;
			any = true;
		}
	for (size_t i = 0; i < replayed->moves.count; i++)
		if (ref_is_carried(replayed->moves.items[i].name) && oid_is_set(&replayed->moves.items[i].to))
			buf_printf(&revisions, "%s\n", replayed->moves.items[i].to.hex);
	if (oid_is_set(&work->host.head.id))
		buf_printf(&revisions, "^%s\n", work->host.head.id.hex);
	return any ? objects_pack(work->repo, &revisions, &replayed->packs) : 0;
}

/* The session's stash, notes and remote-tracking refs stay its own, unless the host has moved them too. */
static void keep_other_refs(struct replayed *replayed)
{
	const struct work *work = replayed->work;
	auto_strings struct strings names = { 0 };

	work_changed_refs(work, &names);
	strings_foreach(name, &names) {
		const struct oid *host = &refs_find(&work->host, *name)->id;

		if (!ref_is_carried(*name) &&
		    (streq(*name, STASH) || oid_equal(host, &refs_find(&work->base, *name)->id)))
			ref_moves_set(&replayed->moves, *name, host, &refs_find(&work->now, *name)->id);
	}
}

static int replay(struct replayed *replayed)
{
	struct work *work = replayed->work;
	const char *host_busy = operation_in_progress(work->repo->git_dir, NULL, NULL);

	if (work->busy)
		return fail(-EINPROGRESS, "the session is in the middle of %s", work->busy);
	if (host_busy && work_moved_head(work))
		return fail(-EINPROGRESS, "you are in the middle of %s", host_busy);

	const struct journal_query applies = { .ops = OP_BIT(OP_APPLY) };
	const struct replay_options options = { MERGE_MARKERS, .for_session = true,
						.after_apply =
							session_has_entry(work->files->store, &applies) > 0 };
	int r = replay_all(work, &options, &replayed->moves);
	keep_other_refs(replayed);
	if (r == 0 && (replayed->moves.count || ref_moves_change_head(&replayed->moves)) &&
	    git_file(work->files, SIDE_SESSION, work->common_dir, "reftable")->mode)
		return fail(-EINPROGRESS, "its refs are in reftables, and only an apply replays those");
	return r ?: pack_replayed(replayed) ?: write_index(replayed);
}

int replay_plan(const struct git_files *files, const char *root, struct replayed *replayed)
{
	int r = repo_exists(root) ? work_open(files, root, &replayed->work) : 0;
	const struct work *work = replayed->work;

	if (r < 0 || !work)
		return r;
	if (work->is_gone || work->damage || same_refs(&work->base, &work->host)) {
		work_close(&replayed->work);
		return 0;
	}
	return replay(replayed);
}

static int put_text(struct edit *edit, const char *folder, const char *name, const char *text)
{
	auto_free char *path = path_join(folder, name);
	struct record record;

	return edit_store_bytes(edit, text, strlen(text), 0644, &record) ?: edit_put(edit, path, &record);
}

static int put_file(struct edit *edit, const char *folder, const char *name, const char *source, mode_t mode)
{
	auto_free char *path = path_join(folder, name);
	auto_close int fd = open(source, O_RDONLY | O_CLOEXEC);
	struct record record;

	if (fd < 0)
		return fail_errno(last_error(), "cannot read '%s'", source);
	return edit_store_file(edit, fd, mode, &record) ?: edit_put(edit, path, &record);
}

static int remove_ref(struct edit *edit, const struct work *work, const char *name, struct buf *packed)
{
	auto_free char *path = path_join(work->common_dir, name);
	auto_free char *ending = xformat(" %s\n", name);
	char *found = strstr(buf_text(packed), ending);

	if (!found)
		return edit_remove(edit, path);

	const char *end = found + strlen(ending);
	if (*end == '^')
		end += strcspn(end, "\n") + 1;
	while (found > packed->data && found[-1] != '\n')
		found--;
	memmove(found, end, packed->data + packed->length - end);
	buf_resize(packed, packed->length - (end - found));
	return put_text(edit, work->common_dir, "packed-refs", packed->data) ?: edit_remove(edit, path);
}

static int put_refs(struct edit *edit, const struct replayed *replayed)
{
	const struct work *work = replayed->work;
	const struct head *head = &replayed->moves.head_to;
	auto_free char *packed_path = path_join(work->common_dir, "packed-refs");
	auto_free char *head_text =
		head->branch ? xformat("ref: %s\n", head->branch) : xformat("%s\n", head->id.hex);
	auto_buf struct buf packed = { 0 };
	int r = ref_moves_change_head(&replayed->moves) ? put_text(edit, work->git_dir, "HEAD", head_text)
							: 0;

	read_file(AT_FDCWD, packed_path, SIZE_MAX - 1, &packed);
	for (size_t i = 0; r == 0 && i < replayed->moves.count; i++) {
		const struct ref_move *move = &replayed->moves.items[i];
		auto_free char *text = xformat("%s\n", move->to.hex);

		r = oid_is_set(&move->to) ? put_text(edit, work->common_dir, move->name, text)
					  : remove_ref(edit, work, move->name, &packed);
	}
	return r;
}

/* What was frozen must be what the replay was made on, or the session would undo the difference. */
static int check_host_stood_still(const struct work *work)
{
	auto_refs struct refs now = { 0 };
	int r = refs_read(work->repo, &now);

	if (r < 0 || same_refs(&now, &work->host))
		return r;
	r = fail(-EAGAIN, "the repository changed while the session was being replayed");
	hint("nothing was changed; try again");
	return r;
}

int replay_store(struct edit *edit, const struct replayed *replayed)
{
	struct work *work = replayed->work;
	auto_free char *packs = path_join(work->common_dir, "objects/pack");
	bool has_own = replayed->moves.count || ref_moves_change_head(&replayed->moves) || replayed->index;

	/* Its objects are all kept if it has anything that may name them. */
	work->has_strays = work->has_strays || has_own;
	int r = git_follow_host(edit, work);
	if (r < 0 || !has_own)
		return r;

	r = edit_freeze_git(edit, work->git_dir) ?: edit_freeze_git(edit, work->common_dir);
	for (size_t i = 0; r == 0 && i < replayed->packs.count; i++)
		r = put_file(edit, packs, path_name(replayed->packs.items[i]), replayed->packs.items[i],
			     0444);
	if (r == 0 && replayed->index)
		r = put_file(edit, work->git_dir, "index", replayed->index, 0644);
	return r ?: put_refs(edit, replayed) ?: check_host_stood_still(work);
}
