#include "tools/show/seen.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/sorted.h"
#include "lib/store/journal.h"
#include "tools/changes/stamps.h"
#include "tools/show/folds.h"

#define SEEN_LIMIT (256UL * 1024 * 1024)

struct seen_file {
	/* With a final slash, a folded folder. */
	char *path;
	int64_t point;
	uint64_t stamp;
	/* The rest is found by seen_load(). */
	enum seen_state state;
	/* What the session has now; NULL if that is of no more interest. */
	const struct record *now;
	bool is_pending;
	/* What was seen, if it differs from that and can be had. */
	bool has_version;
	struct record version;
	UT_hash_handle hh;
};

static struct seen_file *find(const struct seen_files *seen, const char *path)
{
	struct seen_file *file;

	HASH_FIND_STR(seen->table, path, file);
	return file;
}

static struct seen_file *find_or_add(struct seen_files *seen, const char *path)
{
	struct seen_file *file = find(seen, path);

	if (!file) {
		file = xalloc(sizeof(*file));
		file->path = xstrdup(path);
		HASH_ADD_KEYPTR(hh, seen->table, file->path, strlen(path), file);
	}
	return file;
}

void seen_free(struct seen_files *seen)
{
	hash_drain(file, seen->table) {
		record_free(&file->version);
		free(file->path);
		free(file);
	}
}

static void read_seen(struct seen_files *seen)
{
	auto_json json_t *list =
		read_json(seen->changes->workspace->session->dir_fd, SESSION_SEEN, SEEN_LIMIT);

	array_foreach(saved, list) {
		auto_free char *path = json_exact_value(json_object_get(saved, "path"));
		struct seen_file *file = path && *path == '/' ? find_or_add(seen, path) : NULL;

		if (file) {
			file->point = json_get_integer(saved, "point");
			file->stamp = json_get_integer(saved, "stamp");
		}
	}
}

int seen_save(const struct seen_files *seen)
{
	auto_json json_t *list = json_array();

	for (const struct seen_file *file = seen->table; file; file = file->hh.next)
		if (file->state != SEEN_NEVER)
			json_array_append_new(list, json_pack("{sosIsI}", "path", json_exact(file->path),
							      "point", (json_int_t)file->point, "stamp",
							      (json_int_t)file->stamp));

	int r = write_json(seen->changes->workspace->session->dir_fd, SESSION_SEEN, list, false);
	return r < 0 ? fail_errno(r, "cannot save what you have seen") : 0;
}

/* Of all that differs below @folder, which ends in a slash. */
static uint64_t folder_stamp(const struct changes *changes, const char *folder)
{
	const struct differences *list = &changes->differences;
	auto_free char *path = xstrndup(folder, strlen(folder) - 1);
	uint64_t stamp = 0;

	for (size_t i = differences_place(list, path);
	     i < list->count && path_below(list->items[i].path, path); i++)
		stamp = stamp_record(stamp_mix(stamp, (int64_t)hash_text(list->items[i].path)),
				     list->items[i].after);
	return stamp;
}

/* Moving what still holds up to the present point keeps the points few, and each costs a view to read. */
static void hold(const struct seen_files *seen, struct seen_file *file, uint64_t stamp)
{
	file->state = SEEN_AS_IT_IS;
	file->point = seen->changes->workspace->point;
	file->stamp = stamp;
	file->is_pending = true;
}

/* @settled is the latest entry by which the user took changes out of the session. */
static int compare_stamp(const struct seen_files *seen, struct seen_file *file, int64_t settled)
{
	const struct difference *difference = differences_find(&seen->changes->differences, file->path);

	if (has_suffix(file->path, "/")) {
		if (folder_stamp(seen->changes, file->path) == file->stamp)
			hold(seen, file, file->stamp);
	} else if (!difference) {
		return file->point > settled ? view_stat(seen->changes->view, file->path, &file->now) : 0;
	} else if (stamp_record(0, difference->after) == file->stamp) {
		hold(seen, file, file->stamp);
	} else {
		file->now = difference->after;
		file->is_pending = true;
	}
	return 0;
}

static void compare_version(const struct seen_files *seen, struct seen_file *file, const struct record *then)
{
	struct store *store = seen->changes->workspace->store;
	bool is_kept = stamp_record(0, then) == file->stamp && !(then->flags & RECORD_PRUNED);

	if (is_kept && records_match(store, then, file->now) == 1) {
		if (file->is_pending)
			hold(seen, file, stamp_record(0, file->now));
		file->now = NULL;
		return;
	}
	file->state = is_kept || file->is_pending ? SEEN_EARLIER : SEEN_NEVER;
	file->has_version = is_kept;
	file->version = record_copy(then);
	file->now = file->state ? file->now : NULL;
}

static bool needs_version(const struct seen_file *file)
{
	return file->now && file->state == SEEN_NEVER;
}

/* For @first, and all after it that were seen at the same point. */
static int compare_versions(const struct seen_files *seen, struct seen_file *first)
{
	const int64_t point = first->point;
	auto_view struct view *view = NULL;
	int r = view_open(seen->changes->workspace->store, point, &view);

	for (struct seen_file *file = first; r >= 0 && file; file = file->hh.next) {
		const struct record *then;

		if (file->point == point && needs_version(file) &&
		    (r = view_stat(view, file->path, &then)) >= 0)
			compare_version(seen, file, then);
	}
	return r;
}

int seen_load(struct seen_files *seen, struct changes *changes)
{
	struct journal_query query = { INT64_MAX, 0, OP_BIT(OP_APPLY) | OP_BIT(OP_DISCARD) | OP_BIT(OP_SYNC),
				       true };
	struct journal_entry settled = { 0 };

	seen_free(seen);
	seen->changes = changes;
	read_seen(seen);
	for (const struct seen_file *file = seen->table; file; file = file->hh.next)
		query.since = file->point < query.since ? file->point : query.since;

	int r = seen->table ? journal_first(changes->workspace->store, &query, &settled) : 0;
	for (struct seen_file *file = seen->table; r >= 0 && file; file = file->hh.next)
		r = compare_stamp(seen, file, settled.seq);
	for (struct seen_file *file = seen->table; r >= 0 && file; file = file->hh.next)
		r = needs_version(file) ? compare_versions(seen, file) : 0;
	return r < 0 ? r : 0;
}

/* NULL if the change has a line of its own. */
static char *folder_key(const struct change *change)
{
	return change->folded && !change_stands_out(change)
		       ? xformat("%.*s/", (int)change->folded, change->path)
		       : NULL;
}

static enum seen_state state_at(const struct seen_files *seen, const char *path)
{
	const struct seen_file *file = find(seen, path);

	return file ? file->state : SEEN_NEVER;
}

enum seen_state seen_state(const struct seen_files *seen, const struct change *change)
{
	auto_free char *folder = seen->table ? folder_key(change) : NULL;
	enum seen_state state = state_at(seen, folder ? folder : change->path);

	if (folder || !change->from)
		return state;
	return state == state_at(seen, change->from) ? state : SEEN_EARLIER;
}

static void set_path(struct seen_files *seen, const char *path, uint64_t stamp, bool is_seen)
{
	struct seen_file *file = find_or_add(seen, path);

	hold(seen, file, stamp);
	file->has_version = false;
	file->state = is_seen ? SEEN_AS_IT_IS : SEEN_NEVER;
}

void seen_set(struct seen_files *seen, const struct change *change, bool is_seen)
{
	auto_free char *folder = folder_key(change);

	if (folder)
		set_path(seen, folder, folder_stamp(seen->changes, folder), is_seen);
	else
		set_path(seen, change->path, stamp_record(0, change->after), is_seen);
	if (!folder && change->from)
		set_path(seen, change->from, stamp_record(0, &no_record), is_seen);
}

static const struct record *version_at(const struct seen_files *seen, const char *path)
{
	const struct seen_file *file = path ? find(seen, path) : NULL;

	return file && file->has_version ? &file->version : NULL;
}

struct change seen_since(const struct seen_files *seen, const struct change *change)
{
	const struct record *version = version_at(seen, change->path);
	struct change since = *change;

	if (version)
		since.from = NULL;
	else
		version = version_at(seen, change->from);
	if (version) {
		since.before = version;
		since.kind = since.from ? CHANGE_RENAMED : CHANGE_MODIFIED;
	}
	return since;
}

void seen_taken_back(const struct seen_files *seen, struct strings *out)
{
	for (const struct seen_file *file = seen->table; file; file = file->hh.next)
		if (file->has_version && !file->is_pending)
			strings_add(out, file->path);
}

void seen_forget_taken_back(struct seen_files *seen)
{
	for (struct seen_file *file = seen->table; file; file = file->hh.next)
		if (!file->is_pending)
			set_path(seen, file->path, 0, false);
}

void seen_differences(const struct seen_files *seen, struct differences *ret)
{
	const struct differences *all = &seen->changes->differences;

	for (size_t i = 0; i < all->count; i++) {
		struct difference difference = all->items[i];
		const struct change *change = changes_find(seen->changes, difference.path);
		auto_free char *folder = change ? folder_key(change) : NULL;

		difference.before = version_at(seen, difference.path) ?: difference.before;
		if (state_at(seen, folder ? folder : difference.path) != SEEN_AS_IT_IS)
			*array_push(ret->items, ret->count) = difference;
	}
	for (const struct seen_file *file = seen->table; file; file = file->hh.next)
		if (file->has_version && !file->is_pending)
			*array_push(ret->items, ret->count) =
				(struct difference){ file->path, &file->version, file->now };
	sort_by_path(ret->items, ret->count);
}
