/* Finds whether the session has overwritten or committed work that the user had not committed. It is a part
 * of summary.h, and risks.c asks for it. */
#include <git2.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/git/objects.h"
#include "tools/git/renames.h"
#include "tools/git/summary_state.h"
#include "tools/text/hunks.h"

/* Most files are byte for byte what was committed, and telling so takes no process for their attributes. */
static bool is_exactly(struct store *store, const struct record *file, const struct git_entry *entry)
{
	auto_buf struct buf bytes = { 0 };
	git_oid id;

	if (!S_ISREG(file->mode) || entry->mode != entry_mode_of(file->mode) ||
	    record_read(store, file, OBJECT_LIMIT, &bytes) < 0)
		return false;
	libgit2_start();
	return git_odb_hash(&id, buf_text(&bytes), bytes.length, GIT_OBJECT_BLOB) == 0 &&
	       streq(git_oid_tostr_s(&id), entry->id.hex);
}

/* Whether the user's file @before is neither in @tree, where the session began, nor in the host's HEAD: 1, 0
 * or -errno. */
static int find_users_work(struct git_summary *git_summary, struct known_repo *known, const struct oid *tree,
			   const char *name, const struct record *before, struct git_entry *ret_clean,
			   struct git_entry *ret_dirty)
{
	int r = summary_load_trees(known);

	if (r == 0)
		r = tree_lookup(known->repo, tree, name, ret_clean);
	if (r < 0)
		return r;
	if (ret_clean->mode == MODE_SUBMODULE || before->flags & RECORD_WITHHELD)
		return 0;
	/* What a sparse checkout leaves out was not deleted by anyone. */
	if (!before->mode && repo_flag(known->repo, "core.sparsecheckout", false))
		return 0;
	if (is_exactly(git_summary->store, before, ret_clean))
		return 0;
	if (blobs_store_record(known->blobs, name, git_summary->store, before, ret_clean, ret_dirty) < 0) {
		error_clear();
		return 0;
	}
	if (entry_equal(ret_clean, ret_dirty))
		return 0;

	struct git_entry committed;
	r = tree_lookup(known->repo, &known->host_tree, name, &committed);
	return r < 0 ? r : !entry_equal(&committed, ret_dirty);
}

/* Whether @later lacks all that @dirty had changed in @clean: 1, 0 or -errno. */
static int lacks_work(struct repo *repo, const struct git_entry *clean, const struct git_entry *dirty,
		      const struct git_entry *later)
{
	struct git_entry without;

	if (!later->mode)
		return dirty->mode != 0;

	int r = entry_merge(repo, dirty, clean, later, MERGE_MARKERS, &without);
	if (r == 0)
		return entry_equal(&without, later);
	return r < 0 ? r : 0;
}

/* Whether the host's file still holds, uncommitted, what @before had as @work. A base may differ from HEAD
 * only because there have been commits since. */
static int host_has_work(struct git_summary *git_summary, struct known_repo *known, const char *path,
			 const struct record *before, const struct git_entry *work)
{
	auto_with(record_free) struct record host = { 0 };
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	int r = view_host_moved(git_summary->view, path, before);

	if (r <= 0)
		return r < 0 ? r : 1;
	r = record_from_host(path, &host);
	if (r < 0)
		return fail_errno(r, "cannot look at '%s'", path);
	r = find_users_work(git_summary, known, &known->shared_tree, path_below(path, known->root), &host,
			    &clean, &dirty);
	if (r <= 0)
		return r;
	r = lacks_work(known->repo, &clean, work, &dirty);
	return r < 0 ? r : !r;
}

int git_summary_wiped(struct git_summary *git_summary, const char *path, const struct record *before,
		      const struct record *after)
{
	struct known_repo *known = NULL;
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	struct git_entry later = { 0 };
	int r = summary_repo_of(git_summary, path, &known);

	if (r < 0 || !known || (known->work && known->work->is_new))
		return r;

	const char *name = path_below(path, known->root);
	if (!after->mode && (S_ISREG(before->mode) || S_ISLNK(before->mode))) {
		/* An untracked file needs no reading, however large it is. */
		r = summary_load_trees(known);
		if (r == 0)
			r = tree_lookup(known->repo, &known->shared_tree, name, &clean)
				    ?: tree_lookup(known->repo, &known->host_tree, name, &later);
		if (r < 0 || (!clean.mode && !later.mode))
			return r < 0 ? r : 1;
	}
	r = find_users_work(git_summary, known, &known->shared_tree, name, before, &clean, &dirty);
	if (r > 0)
		r = host_has_work(git_summary, known, path, before, &dirty);
	if (r <= 0)
		return r;
	r = blobs_store_record(known->blobs, name, git_summary->store, after, &clean, &later);
	return r < 0 ? r : lacks_work(known->repo, &clean, &dirty, &later);
}

/* What the user had at @path when the session came to it; NULL if the session put something there itself. */
static int find_users_file(struct git_summary *git_summary, const char *path, const struct record **ret)
{
	const struct record *seen = NULL;
	struct stat st;

	*ret = view_base(git_summary->view, path);
	int r = *ret ? 0 : view_stat(git_summary->view, path, &seen);
	if (r == 0 && seen &&
	    (seen->mode ? !seen->id && streq(seen->origin ?: "", path) : stat_without_links(path, &st) < 0))
		*ret = seen;
	return r;
}

/* Whether the commit's @edit holds work that the user had not committed: 1, 0 or -errno. */
static int sweeps(struct git_summary *git_summary, struct known_repo *known, struct renames *renames,
		  const struct entry_edit *edit)
{
	struct git_entry after = edit->after;
	auto_free char *path = path_join(known->root, edit->path);
	const struct record *before = NULL;
	struct git_entry clean = { 0 };
	struct git_entry dirty = { 0 };
	int r = find_users_file(git_summary, path, &before);

	if (r < 0 || !before || edit->after.mode == MODE_SUBMODULE)
		return r;
	r = find_users_work(git_summary, known, &known->base_tree, edit->path, before, &clean, &dirty);
	if (r <= 0 || !entry_equal(&clean, &edit->before))
		return r < 0 ? r : 0;

	const char *moved = NULL;
	r = dirty.mode && !after.mode ? renames_follow(renames, edit->path, &moved) : 0;
	if (r == 0 && moved)
		r = tree_lookup(known->repo, &renames->after, moved, &after);
	if (r < 0 || !dirty.mode || !after.mode)
		return r < 0 ? r : entry_equal(&dirty, &after);
	r = lacks_work(known->repo, &clean, &dirty, &after);
	return r < 0 ? r : !r;
}

int summary_find_swept(struct git_summary *git_summary, struct known_repo *known,
		       const struct own_commit *own, struct strings *out)
{
	auto_entry_edits struct entry_edits edits = { 0 };

	if (own->published || own->commit.parent_count > 1)
		return 0;
	int r = commit_edits(known->repo, &own->commit, &edits);

	auto_renames struct renames renames = { known->repo, *commit_first_parent(&own->commit),
						own->commit.tree };
	for (size_t i = 0; r >= 0 && i < edits.count; i++)
		if ((r = sweeps(git_summary, known, &renames, &edits.items[i])) > 0) {
			const char *moved = NULL;

			r = edits.items[i].after.mode ? 0
						      : renames_follow(&renames, edits.items[i].path, &moved);
			strings_push(out, path_join(known->root, moved ?: edits.items[i].path));
			strings_add(&known->swept, out->items[out->count - 1]);
		}
	return r < 0 ? r : 0;
}
