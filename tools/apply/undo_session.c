/* What the session has changed again since an apply stays as it is, but has the applied state as its base.
 * Left so, the undo would pass for the user's own edit, and the next merge would take the applied lines out.
 */
#include "tools/apply/undo_session.h"

#include "lib/base/path.h"

/* The session just after the apply, and before the undo. */
struct moments {
	struct view *then;
	struct view *now;
};

static void moments_close(struct moments *moments)
{
	view_close(&moments->then);
	view_close(&moments->now);
}

static bool holds(struct view *view, const char *path)
{
	const struct record *record = view_base(view, path);

	if (record)
		return true;
	return view_stat(view, path, &record) == 0 && record->mode && !S_ISDIR(record->mode) &&
	       !(record->flags & RECORD_ON_HOST && streq(record->origin, path));
}

static bool has_new_base(const struct moments *moments, const char *path)
{
	const struct record *then = view_base(moments->then, path);
	const struct record *now = view_base(moments->now, path);

	return now && (!then || then->id != now->id);
}

static bool was_taken_again(const struct moments *moments, const char *path)
{
	return has_new_base(moments, path) || (holds(moments->now, path) && !holds(moments->then, path));
}

/* An empty @value means that the ref did not exist. */
static int set_ref_base(struct edit *edit, const struct moments *moments, const char *git_dir,
			const char *name, const char *value)
{
	auto_free char *path = path_join(git_dir, name);
	auto_free char *text = xformat("%s\n", value);
	struct record base = { 0 };

	if (view_git_is_frozen(moments->then, git_dir) && !has_new_base(moments, path))
		return 0;

	int r = *value ? edit_store_bytes(edit, text, strlen(text), 0644, &base) : 0;
	base.flags |= RECORD_FROZEN;
	return r < 0 ? r : edit_set_base(edit, path, &base);
}

/* The applied commits count as the session's own again. */
static int rebase_refs(struct edit *edit, const struct moments *moments, const struct git_step *back)
{
	const struct repo *repo = back->repo;
	const struct head *head = &back->moves.head_to;
	auto_free char *tables = path_join(repo->common_dir, "reftable");
	auto_free char *value = head->branch ? xformat("ref: %s", head->branch) : xstrdup(head->id.hex);
	int r = 0;

	if (!view_git_is_frozen(moments->now, repo->git_dir) || view_base(moments->now, tables))
		return 0;
	for (size_t i = 0; r == 0 && i < back->moves.count; i++)
		r = set_ref_base(edit, moments, repo->common_dir, back->moves.items[i].name,
				 back->moves.items[i].to.hex);
	if (r == 0 && ref_moves_change_head(&back->moves))
		r = set_ref_base(edit, moments, repo->git_dir, "HEAD", value);
	return r;
}

int undo_in_session(struct edit *edit, struct store *store, const struct transaction *done,
		    const struct transaction *back)
{
	auto_with(moments_close) struct moments moments = { 0 };
	int r = view_open(store, done->seq + 1, &moments.then)
			?: view_open(store, back->seq, &moments.now) ?: edit_take_back(edit, done->seq);

	for (size_t i = 0; r == 0 && i < back->files.count; i++)
		if (was_taken_again(&moments, back->files.items[i].path))
			r = edit_rebase(edit, back->files.items[i].path);
	for (size_t i = 0; r == 0 && i < back->repo_count; i++)
		r = rebase_refs(edit, &moments, &back->repos[i]);
	return r;
}
