#include "tools/history/restore.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/path.h"

static bool has_to_go(const struct difference *done)
{
	return !done->before->mode || (S_ISDIR(done->after->mode) && !S_ISDIR(done->before->mode));
}

int restore_each(struct store *store, int64_t from, int64_t to,
		 int (*visit)(const struct difference *done, void *context), void *context)
{
	auto_view struct view *early = NULL;
	auto_view struct view *late = NULL;
	auto_differences struct differences list = { 0 };

	int r = view_open(store, from, &early);
	if (r == 0)
		r = view_open(store, to, &late);
	if (r == 0)
		r = view_between(early, late, &list);
	for (size_t i = list.count; r == 0 && i-- > 0;)
		if (has_to_go(&list.items[i]))
			r = visit(&list.items[i], context);
	for (size_t i = 0; r == 0 && i < list.count; i++)
		if (!has_to_go(&list.items[i]))
			r = visit(&list.items[i], context);
	return r;
}

static int check_folders_above(struct view *view, const char *path)
{
	auto_free char *folder = path_parent(path);
	const struct record *found;

	for (;;) {
		auto_free char *below = take(folder);
		int r = view_stat(view, below, &found);

		if (r < 0 || S_ISDIR(found->mode))
			return r;
		if (found->mode || streq(below, "/"))
			return fail(-ENOTDIR, "cannot bring back '%s': '%s' is no folder now", path, below);
		folder = path_parent(below);
	}
}

/* Whether the host's own file will do, with no copy and following the host again: 1, 0 or -errno. */
static int host_will_do(struct store *store, struct view *view, const char *path, const struct record *wanted,
			const struct record *now)
{
	const struct record *base = view_base(view, path);

	if ((base && base->flags & RECORD_FROZEN) || (S_ISDIR(wanted->mode) && S_ISDIR(now->mode)))
		return 0;
	if (wanted->flags & RECORD_ON_HOST && streq(wanted->origin, path))
		return 1;
	/* The host's has an old time, so a build would keep what it made from the version that is going. */
	if (!base || (S_ISREG(wanted->mode) && S_ISREG(now->mode)))
		return 0;
	return records_match(store, base, wanted);
}

static int bring_back(struct store *store, struct edit *edit, struct view *view, const char *path,
		      const struct record *wanted, const struct record *now)
{
	struct record fresh = *wanted;
	int r = check_folders_above(view, path);

	if (r == 0)
		r = host_will_do(store, view, path, wanted, now);
	if (r != 0)
		return r < 0 ? r : edit_follow_host(edit, path);
	fresh.mtime = clock_ns(CLOCK_REALTIME);
	return edit_put(edit, path, &fresh);
}

int restore_path(struct store *store, struct edit *edit, const char *path, const struct record *wanted,
		 struct rewind_result *result)
{
	auto_strings struct strings entries = { 0 };
	const struct record *now;
	struct view *view;

	int r = edit_view(edit, &view);
	if (r == 0)
		r = view_stat(view, path, &now);
	if (r == 0 && S_ISDIR(now->mode) && !S_ISDIR(wanted->mode))
		r = view_list(view, path, &entries);
	if (r != 0)
		return r;
	if (entries.count)
		return wanted->mode ? fail(-ENOTEMPTY, "cannot bring back '%s': it is a folder now", path)
				    : 0;

	r = wanted->mode ? bring_back(store, edit, view, path, wanted, now) : edit_remove(edit, path);
	if (r == -ENODATA || r == -ESTALE) {
		error_clear();
		result->pruned++;
		return 0;
	}
	result->changed += r == 0;
	return r;
}

int restore_commit(struct store *store, struct edit *edit, int64_t seq, struct rewind_result *result)
{
	if (!result->changed)
		return 0;

	/* First, so that gc never finds pending work in a session that is marked as applied. */
	int r = session_set_applied(store_session(store), false);
	if (r == 0)
		r = edit_commit(edit);
	if (r == 0)
		result->seq = seq;
	return r;
}
