#include "tools/git/corrections.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/store/overlay.h"
#include "tools/git/blobs.h"
#include "tools/git/renames.h"
#include "tools/git/session_index.h"

struct corrector {
	struct session_repo *work;
	struct corrections *out;
	/* HEAD: as the session found it, with what both sides share, and on each side now. */
	struct oid base;
	struct oid shared;
	struct oid now;
	struct oid host;
	struct session_index index;
	/* Only read if the user has a sparse checkout. */
	struct session_index base_index;
	struct blobs *blobs;
	struct renames renames;
	/* Pairs of the old and new names of the folders that the session has moved and the host has lost. */
	struct strings emptied_folders;
};

/* One path in each of those trees, and in the session. */
struct path_versions {
	const char *name;
	char *path;
	struct git_entry base;
	struct git_entry shared;
	struct git_entry now;
	struct git_entry host;
	/* NULL if the path follows the host. */
	const struct difference *held;
};

static void corrector_free(struct corrector *corrector)
{
	session_index_free(&corrector->index);
	session_index_free(&corrector->base_index);
	blobs_close(&corrector->blobs);
	renames_free(&corrector->renames);
	strings_free(&corrector->emptied_folders);
}

static void path_versions_free(struct path_versions *versions)
{
	free(versions->path);
}

static int look_up(const struct corrector *corrector, const char *name, struct path_versions *ret)
{
	struct repo *repo = corrector->work->repo;

	*ret = (struct path_versions){ name, path_join(corrector->work->root, name) };
	ret->held = differences_find(&corrector->work->files->others, ret->path);
	return tree_lookup(repo, &corrector->base, name, &ret->base)
		       ?: tree_lookup(repo, &corrector->shared, name, &ret->shared)
		       ?: tree_lookup(repo, &corrector->now, name, &ret->now)
			  ?: tree_lookup(repo, &corrector->host, name, &ret->host);
}

static struct correction *add(const struct corrector *corrector, const char *path)
{
	struct correction *correction = array_push(corrector->out->items, corrector->out->count);

	*correction = (struct correction){ xstrdup(path), corrector->work->root };
	return correction;
}

static int check_out(const struct corrector *corrector, const struct path_versions *versions,
		     const struct git_entry *entry, struct record *ret)
{
	return blobs_check_out(corrector->blobs, versions->name, entry,
			       versions->held ? versions->held->before->mode : 0, ret);
}

static int store(const struct corrector *corrector, const struct path_versions *versions,
		 const struct record *record, const struct git_entry *known, struct git_entry *ret)
{
	return blobs_store_record(corrector->blobs, versions->name, corrector->work->files->store, record,
				  known, ret);
}

/* Whether the base is a file that the user committed after the session's git stopped following theirs, and
 * the session's git has put its own back, as a checkout, reset, stash or clean does: 1, 0 or -errno. */
static int was_put_back(const struct corrector *corrector, const struct path_versions *versions,
			const struct git_entry *before, const struct git_entry *after)
{
	struct git_entry without = { 0 };
	int r = 1;

	if (!entry_equal(before, &versions->host) || entry_equal(before, &versions->shared) ||
	    entry_equal(before, after))
		return 0;
	if (before->mode && after->mode) {
		r = entry_merge(corrector->work->repo, before, &versions->shared, after, MERGE_MARKERS,
				&without);
		r = r < 0 ? r : r == 0 && entry_equal(&without, after);
	} else if (before->mode) {
		r = !versions->shared.mode;
	}
	if (r <= 0)
		return r;
	r = session_repo_changed_since_apply(corrector->work, versions->name);
	return r < 0 ? r : !r;
}

/* Moves the base of a file that the session holds to where the two sides parted. @after is its file. */
static int correct_base(const struct corrector *corrector, const struct path_versions *versions,
			const struct git_entry *after, struct correction *correction)
{
	struct git_entry before = { 0 };
	struct git_entry wanted = { 0 };
	int r = store(corrector, versions, versions->held->before, &versions->base, &before);

	if (r == 0)
		r = was_put_back(corrector, versions, &before, after);
	if (r < 0)
		return r;

	/* A base that the user has committed since holds all that the two sides share already. */
	const bool is_later = entry_equal(&before, &versions->host) && !entry_equal(&before, &versions->base);
	if (r > 0)
		wanted = versions->shared;
	else if (is_later || entry_merge(corrector->work->repo, &versions->base, &before, &versions->shared,
					 MERGE_MARKERS, &wanted) != 0)
		wanted = before;
	correction->is_void =
		entry_equal(&wanted, after) && (correction->has_after || !entry_equal(&wanted, &before));
	correction->has_before = !correction->is_void && !entry_equal(&wanted, &before);
	return correction->has_before ? check_out(corrector, versions, &wanted, &correction->before) : 0;
}

/* A file that came with a folder which the session moved, though the user only committed it afterwards. */
static int came_with_folder(const struct corrector *corrector, const struct path_versions *versions)
{
	const struct record *after = versions->held->after;
	const char *source = after->origin ? path_below(after->origin, corrector->work->root) : NULL;
	auto_with(path_versions_free) struct path_versions old = { 0 };

	if (!source || versions->now.mode || versions->held->before->mode ||
	    !(after->flags & RECORD_ON_HOST) || !streq(path_name(source), path_name(versions->name)) ||
	    session_index_find(&corrector->index, versions->name))
		return 0;

	auto_free char *folder = path_parent(after->origin);
	const struct difference *left = differences_find(&corrector->work->files->others, folder);
	int r = look_up(corrector, source, &old);
	return r < 0 ? r : old.host.mode && !old.shared.mode && left && !left->after->mode;
}

/* Whether a sparse checkout leaves the file out in the session, or did so when the session began. */
static bool is_sparse(const struct corrector *corrector, const char *name, const struct difference *held)
{
	if (!held->after->mode)
		return session_index_skips(&corrector->index, name);
	return !held->before->mode && session_index_skips(&corrector->base_index, name);
}

/* The session has widened the user's sparse checkout, which adds nothing to the repository. */
static int correct_widened(const struct corrector *corrector, const struct path_versions *versions)
{
	struct git_entry after = { 0 };
	int r = store(corrector, versions, versions->held->after, &versions->now, &after);

	if (r == 0 && entry_equal(&after, &versions->shared) && entry_equal(&after, &versions->now))
		add(corrector, versions->path)->is_void = true;
	return r;
}

static int correct_held(const struct corrector *corrector, const struct path_versions *versions)
{
	const struct difference *held = versions->held;
	bool is_left_out = is_sparse(corrector, versions->name, held);
	struct git_entry after = versions->now;

	if (is_left_out && held->after->mode)
		return correct_widened(corrector, versions);

	int r = came_with_folder(corrector, versions);

	if (r > 0)
		add(corrector, versions->path)->is_void = true;
	if (r != 0 || (held->before->flags | held->after->flags) & RECORD_DISGUISED ||
	    (!is_left_out && entry_equal(&versions->base, &versions->shared) &&
	     entry_equal(&versions->base, &versions->host)))
		return r < 0 ? r : 0;

	struct correction *correction = add(corrector, versions->path);
	if (is_left_out && entry_equal(&versions->now, &versions->shared)) {
		correction->is_void = true;
		return 0;
	}
	correction->has_after = is_left_out;
	r = is_left_out ? check_out(corrector, versions, &after, &correction->after)
			: store(corrector, versions, held->after, &versions->now, &after);
	return r < 0 ? r : correct_base(corrector, versions, &after, correction);
}

/* The name of @old after a move of its folder, if the host no longer has that folder; or NULL. */
static char *name_in_moved_folder(const struct corrector *corrector, const char *old)
{
	const struct strings *folders = &corrector->emptied_folders;

	for (size_t i = 0; i < folders->count; i += 2)
		if (path_below(old, folders->items[i]))
			return path_join(folders->items[i + 1], path_below(old, folders->items[i]));
	return NULL;
}

/* The session has moved a folder, whose files it showed from the host. The user has removed this one since,
 * and so it is missing at both names. */
static int restore_move(struct corrector *corrector, const struct path_versions *old)
{
	auto_with(path_versions_free) struct path_versions new = { 0 };
	const struct record *seen = NULL;
	auto_free char *uncommitted = old->now.mode ? name_in_moved_folder(corrector, old->name) : NULL;
	const char *name = uncommitted;
	int r = old->now.mode ? 0 : renames_follow(&corrector->renames, old->name, &name);

	if (r == 0 && name)
		r = look_up(corrector, name, &new)
			    ?: view_stat(corrector->work->files->view, new.path, &seen);
	if (r < 0 || !seen || seen->mode || new.held || session_index_skips(&corrector->index, name))
		return r;

	/* The two sides of a rename are paired by their node, and no true node has a negative number. */
	const int64_t node = -1 - (int64_t)corrector->out->count;
	struct correction *from = add(corrector, old->path);
	from->has_before = true;
	r = check_out(corrector, old, &old->shared, &from->before);
	from->before.id = node;

	const char *origin = from->path;
	struct correction *to = add(corrector, new.path);
	to->origin = origin;
	to->has_after = true;
	r = r ?: check_out(corrector, &new, uncommitted ? &old->now : &new.now, &to->after);
	to->after.id = node;
	return r;
}

/* A path that the session has deleted or moved, and of which the store has no trace. */
static int correct_unheld(struct corrector *corrector, const struct path_versions *versions)
{
	const struct record *seen = NULL;
	int r = view_stat(corrector->work->files->view, versions->path, &seen);

	if (r < 0 || seen->flags & RECORD_DISGUISED || S_ISDIR(seen->mode))
		return r;
	if (versions->base.mode)
		return seen->mode ? 0 : restore_move(corrector, versions);
	if (!seen->mode)
		return 0;

	/* It came with a shared commit, and the file that shows there now is the user's copy of that. */
	struct correction *correction = add(corrector, versions->path);
	correction->has_before = correction->has_after = true;
	return check_out(corrector, versions, &versions->shared, &correction->before);
}

/* A file that cannot be read, such as a large one that was deleted, stays as the store has it. */
static void correct(struct corrector *corrector, const char *name)
{
	auto_with(path_versions_free) struct path_versions versions = { 0 };
	struct corrections *out = corrector->out;
	const size_t count = out->count;
	int r = look_up(corrector, name, &versions);

	if (r == 0 && versions.shared.mode != MODE_SUBMODULE && versions.now.mode != MODE_SUBMODULE &&
	    versions.host.mode != MODE_SUBMODULE)
		r = versions.held ? correct_held(corrector, &versions) : correct_unheld(corrector, &versions);
	error_clear();
	while (out->count > count) {
		struct correction *last = &out->items[out->count - 1];

		if (r == 0 && (last->is_void || last->has_before || last->has_after))
			break;
		free(last->path);
		record_free(&last->before);
		record_free(&last->after);
		out->count--;
	}
}

static bool has_leaf(const struct difference *item)
{
	return record_has_bytes(item->before) || record_has_bytes(item->after);
}

static void add_unheld_removals(const struct corrector *corrector, const struct entry_edits *edits,
				struct strings *out)
{
	for (size_t i = 0; i < edits->count; i++) {
		auto_free char *path = path_join(corrector->work->root, edits->items[i].path);

		if (!edits->items[i].after.mode && !differences_find(&corrector->work->files->others, path))
			strings_add(out, edits->items[i].path);
	}
}

/* Most of what a session holds is in no commit, or in none that has changed. */
static int list_candidates(struct corrector *corrector, struct strings *out)
{
	const struct session_repo *work = corrector->work;
	auto_entry_edits struct entry_edits hosts = { 0 };
	auto_entry_edits struct entry_edits shared = { 0 };
	auto_entry_edits struct entry_edits own = { 0 };
	int r = tree_compare(work->repo, &corrector->base, &corrector->host, &hosts)
			?: tree_compare(work->repo, &corrector->base, &corrector->shared, &shared)
			   ?: tree_compare(work->repo, &corrector->shared, &corrector->now, &own);

	for (size_t i = 0; r == 0 && i < work->files->others.count; i++) {
		const struct difference *item = &work->files->others.items[i];
		const char *name = path_below(item->path, work->root);
		const char *source = item->after->origin ? path_below(item->after->origin, work->root) : NULL;

		if (name && *name && has_leaf(item) &&
		    (entry_edits_find(&hosts, name) || entry_edits_find(&shared, name) ||
		     (source && entry_edits_find(&hosts, source)) || is_sparse(corrector, name, item)))
			strings_add(out, name);
		if (name && source && folder_lacks_origin(item->after, item->path)) {
			strings_add(&corrector->emptied_folders, source);
			strings_add(&corrector->emptied_folders, name);
		}
	}
	add_unheld_removals(corrector, &own, out);
	if (corrector->emptied_folders.count)
		add_unheld_removals(corrector, &hosts, out);
	strings_sort_unique(out);
	return r;
}

int corrections_find(struct session_repo *work, const struct oid *shared, struct corrections *out)
{
	auto_with(corrector_free) struct corrector corrector = { work,
								 out,
								 work->base.head.id,
								 *shared,
								 work->now.head.id,
								 work->host.head.id,
								 .blobs = blobs_open(work->repo) };
	auto_strings struct strings names = { 0 };

	corrector.renames = (struct renames){ work->repo, corrector.shared, corrector.now };
	session_index_read(work->files, SIDE_SESSION, work->git_dir, &corrector.index);
	if (repo_flag(work->repo, "core.sparsecheckout", false))
		session_index_read(work->files, SIDE_BASE, work->git_dir, &corrector.base_index);

	int r = list_candidates(&corrector, &names);
	if (r == 0 && names.count)
		r = blobs_prepare(corrector.blobs, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		correct(&corrector, names.items[i]);
	return r;
}

void corrections_sort(struct corrections *corrections)
{
	sort_by_path(corrections->items, corrections->count);
}

void corrections_free(struct corrections *corrections)
{
	for (size_t i = 0; i < corrections->count; i++) {
		free(corrections->items[i].path);
		record_free(&corrections->items[i].before);
		record_free(&corrections->items[i].after);
	}
	free(corrections->items);
	*corrections = (struct corrections){ 0 };
}
