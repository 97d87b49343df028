#include "lib/store/prune.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/store/content.h"
#include "lib/store/hostfile.h"

/* A version is named if a point that someone may return to lies within its lifetime. */
#define VERSIONS                                                                                             \
	"WITH marks AS MATERIALIZED (SELECT seq FROM journal WHERE op IN "                                   \
	"('checkpoint', 'rollback', 'revert', 'sync', 'apply', 'discard', 'undo')), "                        \
	"versions AS (SELECT seq, file, lag(seq, 1, 0) OVER (PARTITION BY id ORDER BY seq) AS since "        \
	"FROM node_history) "                                                                                \
	"SELECT file, seq, EXISTS (SELECT 1 FROM marks WHERE marks.seq > since AND marks.seq <= "            \
	"versions.seq), "                                                                                    \
	"(SELECT path FROM journal WHERE journal.seq = versions.seq) FROM versions WHERE file > 0"

struct file {
	int64_t number;
	/* When its newest version was replaced. */
	int64_t seq;
	int64_t bytes;
	bool needed;
	bool unfolded;
	UT_hash_handle hh;
};

static void files_free(struct file **files)
{
	struct file *file = *files;

	HASH_CLEAR(hh, *files);
	while (file) {
		auto_free struct file *done = file;

		file = file->hh.next;
	}
}

static struct file *get(struct file **files, int64_t number)
{
	struct file *file;

	HASH_FIND(hh, *files, &number, sizeof(number), file);
	if (!file) {
		file = xalloc(sizeof(*file));
		file->number = number;
		HASH_ADD(hh, *files, number, sizeof(number), file);
	}
	return file;
}

static int load_versions(struct store *store, struct file **files)
{
	auto_with(paths_free) struct paths *paths = NULL;
	auto_rows sqlite3_stmt *row = NULL;

	int r = host_load_rules(store->session, &paths);
	if (r == 0)
		r = db_query(store, &row, VERSIONS, "");
	while (r >= 0 && (r = db_step(store, row)) > 0) {
		struct file *file = get(files, sqlite3_column_int64(row, 0));
		auto_free char *path = db_decode_path(store, db_text(row, 3));

		file->seq = MAX(file->seq, sqlite3_column_int64(row, 1));
		file->needed |= sqlite3_column_int(row, 2);
		file->unfolded |= !paths || !path || !paths_folded(paths, path, S_IFREG);
	}
	return r;
}

static int load_current(struct store *store, struct file **files)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, "SELECT file FROM nodes WHERE file > 0 UNION SELECT pack FROM counters",
			 "");

	while (r >= 0 && (r = db_step(store, row)) > 0)
		get(files, sqlite3_column_int64(row, 0))->needed = true;
	return r;
}

/* What lies under a layer goes only after it. A layer's number is above those under it, so one pass does. */
static int follow_layers(struct store *store, struct file **files)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, "SELECT file, below_file FROM layers ORDER BY file DESC", "");

	while (r >= 0 && (r = db_step(store, row)) > 0) {
		const struct file *upper = get(files, sqlite3_column_int64(row, 0));
		struct file *lower = get(files, sqlite3_column_int64(row, 1));

		lower->needed |= upper->needed;
		lower->unfolded |= upper->unfolded;
		lower->seq = MAX(lower->seq, upper->seq);
	}
	return r;
}

static int compare_worth(const struct file *a, const struct file *b)
{
	if (a->unfolded != b->unfolded)
		return a->unfolded ? 1 : -1;
	if (a->seq != b->seq)
		return a->seq > b->seq ? 1 : -1;
	return a->number < b->number ? 1 : -1;
}

/* Returns the size of all that could go. */
static int64_t measure(struct store *store, struct file *files)
{
	int64_t total = 0;

	for (struct file *file = files; file; file = file->hh.next) {
		auto_free char *name = xformat("%" PRId64, file->number);
		struct stat st;

		/* One that a fork or the host shares would free nothing. */
		if (file->needed || fstatat(store->content_fd, name, &st, 0) < 0 || st.st_nlink > 1)
			continue;
		file->bytes = MAX(st.st_blocks * 512, 1);
		total += file->bytes;
	}
	return total;
}

/* Marks the rows first: a kill in between leaves a file too many, never one too few. */
static int drop(struct store *store, const int64_t *numbers, size_t count)
{
	auto_buf struct buf list = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_printf(&list, "%c%" PRId64, i ? ',' : '[', numbers[i]);
	buf_putc(&list, ']');

	int r = db_begin(store, true);
	if (r == 0)
		r = db_run(store,
			   "UPDATE node_history SET flags = flags | ?, file = 0, offset = 0, length = 0 "
			   "WHERE file IN (SELECT value FROM json_each(?))",
			   "is", (int64_t)RECORD_PRUNED, list.data);
	if (r == 0)
		r = db_run(store, "DELETE FROM layers WHERE file IN (SELECT value FROM json_each(?))", "s",
			   list.data);
	if (r < 0)
		db_abort(store);
	else
		r = db_commit(store, true);
	for (size_t i = 0; r == 0 && i < count; i++)
		content_delete(store, numbers[i]);
	return r;
}

int store_prune(struct store *store, const struct prune_goal *goal)
{
	auto_with(files_free) struct file *files = NULL;
	auto_free int64_t *doomed = NULL;
	size_t count = 0;

	for (size_t i = 0; i < goal->in_use_count; i++)
		get(&files, goal->in_use[i])->needed = true;

	int r = load_versions(store, &files);
	if (r == 0)
		r = load_current(store, &files);
	if (r == 0)
		r = follow_layers(store, &files);
	if (r < 0)
		return r;

	int64_t spare = measure(store, files);
	int64_t wanted = goal->bytes ? goal->bytes : spare - goal->budget;
	HASH_SORT(files, compare_worth);
	for (const struct file *file = files; file && wanted > 0; file = file->hh.next) {
		if (!file->bytes || (file->unfolded && !goal->anywhere))
			continue;
		*array_push(doomed, count) = file->number;
		wanted -= file->bytes;
		spare -= file->bytes;
	}
	r = count ? drop(store, doomed, count) : 0;
	return r < 0 ? r : spare > 0;
}
