#include "tools/history/file_versions.h"

#include <sys/param.h>

#include "lib/base/path.h"

/* How many entries before a rename are searched for the removal of the file that it replaces. */
#define REPLACEMENT_LOOK_BACK 1000

/* One view steps back through the journal, and stops on both sides of each entry that concerns the file. */
struct version_walk {
	struct store *store;
	struct file_versions *versions;
	/* The file's path and node at the view's point. */
	const char *path;
	int64_t node;
	/* What the host had there, as known just after the entry in hand; or NULL. */
	const struct record *base;
};

static void set_path(struct version_walk *walk, char *path)
{
	strings_push(&walk->versions->paths, path);
	walk->path = path;
}

static int look_at(struct version_walk *walk, int64_t point, const struct record **ret)
{
	return view_go_back(walk->versions->view, point) ?: view_stat(walk->versions->view, walk->path, ret);
}

/* Otherwise the view shows the host's file as it is today, which says nothing about that point. */
static bool is_held(const struct version_walk *walk, const struct record *record)
{
	return record->id || view_base(walk->versions->view, walk->path) ||
	       (record->origin && !streq(record->origin, walk->path));
}

static void add_version(struct version_walk *walk, const struct record *record,
			const struct journal_entry *by)
{
	struct file_version *version = array_push(walk->versions->items, walk->versions->count);

	version->record = record;
	if (by)
		version->entry = (struct journal_entry){
			by->seq,           by->time, by->op, by->command, .rule = by->rule ? "" : NULL,
			.path = walk->path
		};
}

static int removes_path(const struct journal_entry *entry, void *path)
{
	const char *removed = entry->op == OP_RENAME ? entry->from : entry->path;

	return removed && streq(removed, path);
}

/* A rename over a file, or over one that was just removed, saves a new version of it. Any other is a move. */
static int follow_rename(struct version_walk *walk, const struct journal_entry *entry,
			 const struct record **before)
{
	const char *rest = entry->op == OP_RENAME && entry->from ? path_below(walk->path, entry->path) : NULL;
	const struct journal_query just_before = { MAX(entry->seq - REPLACEMENT_LOOK_BACK, POINT_START),
						   entry->seq, OP_BIT(OP_DELETE) | OP_BIT(OP_RENAME) };

	if (!rest || (!*rest && (*before)->mode && is_held(walk, *before)))
		return 0;

	int r = *rest ? 0 : journal_each(walk->store, &just_before, removes_path, (void *)walk->path);
	if (r != 0)
		return MIN(r, 0);

	/* A move alone changes no line, so what was moved stands for the host's version. */
	struct file_version *moved = &walk->versions->items[walk->versions->count - 1];
	walk->base = moved->entry.seq == entry->seq ? moved->record : NULL;
	set_path(walk, path_join(entry->from, rest));
	return look_at(walk, entry->seq, before);
}

static bool concerns_file(const struct version_walk *walk, const struct journal_entry *entry)
{
	if (OP_BIT(entry->op) & OPS_THAT_EDIT || (walk->node && entry->node == walk->node))
		return true;
	if (entry->op == OP_RENAME)
		return path_below(walk->path, entry->path) ||
		       (entry->from && path_below(walk->path, entry->from));
	return streq(entry->path, walk->path);
}

static int note_entry(const struct journal_entry *entry, void *context)
{
	struct version_walk *walk = context;
	const struct record *record;

	if (!concerns_file(walk, entry))
		return 0;

	int r = look_at(walk, entry->seq + 1, &record);
	if (r != 0)
		return r;
	if (is_held(walk, record))
		add_version(walk, record, entry);
	walk->base = view_base(walk->versions->view, walk->path);
	if (!walk->base && record->flags & RECORD_LINKED)
		walk->base = view_base(walk->versions->view, record->origin);

	r = look_at(walk, entry->seq, &record);
	if (r == 0 && !(walk->base && !is_held(walk, record)))
		r = follow_rename(walk, entry, &record);
	if (r < 0)
		return r;
	if (walk->base && !is_held(walk, record))
		add_version(walk, walk->base, NULL);
	walk->node = record->id;
	return 0;
}

int file_versions_load(struct store *store, const char *path, int64_t now, struct file_versions *versions)
{
	const struct journal_query query = { 0, now,
					     (OPS_THAT_CHANGE_FILES & ~OP_BIT(OP_ATTR)) | OPS_THAT_EDIT,
					     .newest_first = true };
	struct version_walk walk = { store, versions };
	const struct record *record;

	set_path(&walk, xstrdup(path));
	versions->pin_fd = store_pin(store, POINT_START, now);

	int r = MIN(versions->pin_fd, 0) ?: view_open(store, now, &versions->view) ?: look_at(&walk, now, &record);
	if (r != 0)
		return r;
	walk.node = record->id;
	add_version(&walk, record, NULL);
	return journal_each(store, &query, note_entry, &walk);
}

void file_versions_free(struct file_versions *versions)
{
	view_close(&versions->view);
	strings_free(&versions->paths);
	close_fd(&versions->pin_fd);
	free(take(versions->items));
}
