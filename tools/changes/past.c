#include "tools/changes/past.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/sorted.h"
#include "tools/changes/rewrites.h"

/* One path, as the rewrites so far have left it. */
struct past_path {
	char *path;
	/* The latest version that the host has from the session, and the session's own at the point. */
	struct record before;
	struct record after;
	/* Where the bytes are that the host had here, if an apply has moved that file. */
	struct record moved;
	bool is_rewritten;
	/* The host got it after the point. */
	bool is_new_on_host;
	/* Nothing is left to apply. */
	bool is_done;
	bool base_has_moved;
	UT_hash_handle hh;
};

struct past {
	int64_t present;
	/* The point as the user named it. */
	char *name;
	struct past_path *paths;
	struct past_path **moved_folders;
	size_t moved_count;
};

struct past_step {
	struct workspace *workspace;
	const struct rewrite *rewrite;
	/* For an apply: the state that it took. */
	struct view *applied;
};

int workspace_look_back(struct workspace *workspace, const char *text)
{
	auto_tie struct tie tie = { 0 };
	int64_t point = 0;
	int r = workspace_look(workspace) ?: journal_find_point(workspace->store, text, &point);

	if (r < 0 || point >= workspace->point)
		return r;
	workspace->past = xalloc(sizeof(*workspace->past));
	workspace->past->present = workspace->point;
	workspace->past->name = xstrdup(text);
	workspace->point = point;
	view_close(&workspace->view);
	r = view_open(workspace->store, point, &workspace->view);
	if (r < 0)
		return r;
	tie_read(workspace->store, workspace->view, &tie);
	if (tie.branch && !workspace->tie.branch)
		return fail(-EDECISION, "at '%s' the session was on the branch '%s', which it has left since",
			    text, ref_short_name(tie.branch));
	return 0;
}

void past_free(struct past **variable)
{
	if (!*variable)
		return;
	hash_drain(known, (*variable)->paths) {
		record_free(&known->before);
		record_free(&known->after);
		record_free(&known->moved);
		free(known->path);
		free(known);
	}
	free((*variable)->moved_folders);
	free((*variable)->name);
	free(take(*variable));
}

int64_t workspace_present(const struct workspace *workspace)
{
	return workspace->past ? workspace->past->present : workspace->point;
}

char *past_label(const struct workspace *workspace)
{
	const char *name = workspace->past->name;

	return name[strspn(name, "0123456789")]
		       ? xformat(APPLIED_UP_TO "%" PRId64 " (%s)", workspace->point, name)
		       : xformat(APPLIED_UP_TO "%" PRId64, workspace->point);
}

static struct past_path *find(const struct past *past, const char *path)
{
	struct past_path *known = NULL;

	if (past)
		HASH_FIND_STR(past->paths, path, known);
	return known;
}

bool past_base_has_moved(const struct workspace *workspace, const char *path)
{
	const struct past_path *known = find(workspace->past, path);

	return known && known->base_has_moved;
}

const struct record *past_base(const struct workspace *workspace, const char *path)
{
	const struct past_path *known = find(workspace->past, path);

	return known && known->is_rewritten ? &known->before : view_base(workspace->view, path);
}

static struct past_path *add(struct past *past, const char *path, const struct record *before,
			     const struct record *after)
{
	struct past_path *known = xalloc(sizeof(*known));

	*known = (struct past_path){ xstrdup(path), record_copy(before), record_copy(after) };
	HASH_ADD_KEYPTR(hh, past->paths, known->path, strlen(known->path), known);
	return known;
}

static void set_before(struct past_path *known, const struct record *record)
{
	record_free(&known->before);
	known->before = record_copy(record);
	known->is_rewritten = true;
}

static bool has_hosts_bytes(const struct record *record)
{
	return record_has_bytes(record) && record->flags & RECORD_ON_HOST && record->origin;
}

/* The session had only moved the host's file from @origin, or changed its mode. */
static int follow_move(struct past *past, struct past_path *known, const char *origin,
		       const struct difference *after)
{
	auto_with(record_free) struct record host = { 0 };
	struct past_path *source = find(past, origin) ?: add(past, origin, &no_record, &no_record);
	int r = after ? 0 : record_from_host(known->path, &host);

	set_before(known, after ? after->before : &host);
	record_free(&source->moved);
	source->moved = record_copy(&known->before);
	return r < 0 ? fail_errno(r, "cannot look at '%s'", known->path) : 0;
}

static void take_moved_bytes(const struct past *past, struct record *record)
{
	const struct past_path *source = has_hosts_bytes(record) ? find(past, record->origin) : NULL;
	const uint32_t mode = record->mode;

	if (S_ISDIR(mode) && record->origin && find(past, record->origin))
		record->flags &= ~RECORD_ON_HOST;
	if (!source || (source->moved.mode ^ mode) & S_IFMT)
		return;
	record_free(record);
	*record = record_copy(&source->moved);
	record->mode = mode;
}

static bool is_moved_folder(const struct record *record, const char *path)
{
	return S_ISDIR(record->mode) && record->flags & RECORD_ON_HOST &&
	       !streq(record->origin ?: path, path);
}

/* The host path whose bytes @view had at @path, or NULL. A view lists a moved folder by asking the host, so
 * it no longer shows the files in one whose move has been applied. */
static char *origin_in(struct view *view, const char *path)
{
	const struct record *record = &no_record;

	for (auto_free char *above = xstrdup(path); *above && view_stat(view, above, &record) == 0;
	     *strrchr(above, '/') = '\0') {
		if (record->mode && streq(above, path))
			return has_hosts_bytes(record) ? xstrdup(record->origin) : NULL;
		if (record->mode)
			return is_moved_folder(record, above)
				       ? path_join(record->origin, path_below(path, above))
				       : NULL;
	}
	return NULL;
}

static int follow_earlier_apply(const struct past_step *step, struct past_path *known,
				const struct difference *before, const struct difference *after)
{
	auto_free char *origin = origin_in(step->applied, known->path);
	const struct record *applied = after ? after->before : before ? before->after : &no_record;

	if (origin && record_has_bytes(applied))
		return follow_move(step->workspace->past, known, origin, after);

	/* A base that a sync has moved holds the user's edits, which the point lacks. */
	int r = known->base_has_moved ? view_stat(step->applied, known->path, &applied) : 0;
	if (r == 0)
		set_before(known, applied);
	return r;
}

static int follow_later_apply(const struct past_step *step, struct past_path *known,
			      const struct difference *after)
{
	const struct record *applied = NULL;
	int r = view_stat(step->applied, known->path, &applied);

	if (r < 0)
		return r;
	/* Unless only some lines were taken, the host is past the point. */
	known->is_done |= !after || records_match(step->workspace->store, after->before, applied) == 1;
	known->base_has_moved = true;
	return 0;
}

static void discard_below(struct past *past, const char *folder)
{
	for (struct past_path *known = past->paths; known; known = known->hh.next)
		known->is_done |= path_below(known->path, folder) != NULL;
}

static int follow_rewritten(const char *path, const struct difference *before, const struct difference *after,
			    void *context)
{
	const struct past_step *step = context;
	struct past *past = step->workspace->past;
	struct past_path *known = find(past, path);

	/* The session followed the host at the point, so it showed what it took as its base later, or what
	 * an undo has since given back to it. */
	if (!known) {
		const struct record *shown = before ? before->before : after ? after->after : &no_record;

		known = add(past, path, shown, shown);
	}
	known->is_new_on_host |= step->rewrite->op == OP_APPLY && !(before && before->before->mode);
	if (step->rewrite->op == OP_APPLY)
		return step->rewrite->point < step->workspace->point
			       ? follow_earlier_apply(step, known, before, after)
			       : follow_later_apply(step, known, after);
	if (step->rewrite->op == OP_UNDO && after)
		set_before(known, after->before);
	if (step->rewrite->op == OP_SYNC)
		known->base_has_moved = true;
	if (step->rewrite->op != OP_DISCARD || after || known->is_done)
		return 0;
	if (S_ISDIR(known->after.mode) && !S_ISDIR(known->before.mode))
		discard_below(past, path);
	known->is_done = true;
	return 0;
}

/* A file that came and went again before a later point was applied is no longer to be applied either. */
static void drop_what_is_settled(struct past *past, const struct differences *held)
{
	for (struct past_path *known = past->paths; known; known = known->hh.next) {
		const struct difference *item = differences_find(held, known->path);

		known->is_done |= !item || item->unchanged;
	}
}

/* Where the point has the host's @path, if that lies in a folder which the session had moved; else NULL. */
static char *place_after_move(const struct past *past, const char *path)
{
	const struct past_path *nearest = NULL;

	for (size_t i = 0; i < past->moved_count; i++) {
		const char *origin = past->moved_folders[i]->after.origin;

		if (path_below(path, origin) && (!nearest || strlen(origin) > strlen(nearest->after.origin)))
			nearest = past->moved_folders[i];
	}
	return nearest ? path_join(nearest->path, path_below(path, nearest->after.origin)) : NULL;
}

/* The session lists such files one by one from the first apply on, which @held is from. */
static void add_files_of_moved_folders(struct past *past, const struct differences *held)
{
	for (const struct difference *item = held->items;
	     past->moved_count && item < held->items + held->count; item++) {
		const bool is_hosts = item->before->mode && !find(past, item->path);
		auto_free char *place = is_hosts ? place_after_move(past, item->path) : NULL;

		if (place)
			add(past, item->path, item->before, &no_record)->is_rewritten = true;
		if (place && !find(past, place))
			add(past, place, &no_record, item->before)->is_rewritten = true;
	}
}

static int follow_rewrite(struct workspace *workspace, const struct rewrite *rewrite)
{
	auto_rewrite_sides struct rewrite_sides sides = { 0 };
	auto_view struct view *applied = NULL;
	int r = rewrite_sides_open(workspace->store, rewrite, &sides);

	if (r == 0 && rewrite->op == OP_APPLY) {
		add_files_of_moved_folders(workspace->past, &sides.held[0]);
		r = view_open(workspace->store, rewrite->point, &applied);
	}
	if (r == 0)
		r = rewritten_each(&sides, follow_rewritten,
				   &(struct past_step){ workspace, rewrite, applied });
	if (r == 0 && rewrite->op == OP_APPLY && rewrite->point >= workspace->point)
		drop_what_is_settled(workspace->past, &sides.held[1]);
	return r;
}

/* What the session holds without having changed it, such as a frozen ref, needs its own version too. */
static int add_held_paths(struct changes *changes)
{
	struct past *past = changes->workspace->past;
	auto_differences struct differences held = { 0 };
	int r = view_differences(changes->view, DIFFERENCES_WITH_UNCHANGED, &held);

	for (size_t i = 0; i < changes->differences.count; i++) {
		const struct difference *item = &changes->differences.items[i];
		struct past_path *known = add(past, item->path, item->before, item->after);

		if (is_moved_folder(item->after, item->path))
			*array_push(past->moved_folders, past->moved_count) = known;
	}
	for (size_t i = 0; i < held.count; i++)
		if (!find(past, held.items[i].path))
			add(past, held.items[i].path, held.items[i].after, held.items[i].after);
	return r;
}

/* A moved folder shows what the host has at its origin today, which includes what was applied there since. */
static bool shows_through(const struct past *past, const struct past_path *known)
{
	const struct record *after = &known->after;
	const struct past_path *source =
		!after->id && after->flags & RECORD_ON_HOST ? find(past, after->origin ?: "") : NULL;

	return source && source != known && source->is_new_on_host;
}

static void list_what_is_left(struct changes *changes)
{
	struct differences left = { 0 };

	for (struct past_path *known = changes->workspace->past->paths; known; known = known->hh.next) {
		known->is_done |= shows_through(changes->workspace->past, known);
		take_moved_bytes(changes->workspace->past, &known->after);

		const struct difference item = { known->path, &known->before, &known->after };
		const bool differs =
			known->is_rewritten
				? records_match(changes->workspace->store, item.before, item.after) != 1
				: !!differences_find(&changes->differences, item.path);

		if (differs && !known->is_done)
			*array_push(left.items, left.count) = item;
	}
	sort_by_path(left.items, left.count);
	differences_free(&changes->differences);
	changes->differences = left;
}

int past_correct(struct changes *changes)
{
	struct workspace *workspace = changes->workspace;
	auto_rewrites struct rewrites rewrites = { 0 };
	int r = workspace->past ? rewrites_load(workspace->store, workspace->point, &rewrites) : 0;

	if (r < 0 || !rewrites.count)
		return r;
	r = workspace->past->paths ? 0 : add_held_paths(changes);
	for (size_t i = 0; r == 0 && i < rewrites.count; i++)
		r = follow_rewrite(workspace, &rewrites.items[i]);
	if (r == 0)
		list_what_is_left(changes);
	return r;
}
