/* Rebuilds a damaged database from the rows that can still be read; see store_repair() in check.h. */
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/edit/check.h"
#include "lib/edit/internal.h"
#include "lib/store/overwrite_log.h"

#define RECOVERED_FOLDER "cowl-recovered"
/* How often reading starts again further on, after pages that cannot be read. */
#define SKIPS_LIMIT 4096

/* Each with the first column of its key, a number that reading can resume from. */
static const struct table {
	const char *name;
	const char *key;
	const char *loss;
} tables[] = {
	{ "journal", "seq", "some journal entries could not be read, and are lost" },
	{ "commands", "id" },
	{ "turns", "number" },
	{ "tool_calls", "id" },
	{ "nodes", "id",
	  "some or all of the session's changes could not be read; their bytes are still in content/" },
	{ "entries", "parent",
	  "some names could not be read: check 'cowl status' for deletions that were not made" },
	{ "node_history", "seq", "some history is lost, so a rollback may not restore everything" },
	{ "entry_history", "seq", "some history of names is lost, so a rollback may not restore everything" },
	{ "layers", "file" },
	{ "extents", "layer" },
};

static void finalize(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

static void disconnect(sqlite3 **db)
{
	sqlite3_close(*db);
}

/* Returns whether every row could be read. */
static bool copy_table(sqlite3 *from, sqlite3 *to, const struct table *table)
{
	auto_free char *select =
		xformat("SELECT * FROM %s WHERE %s >= ? ORDER BY %s", table->name, table->key, table->key);
	auto_with(finalize) sqlite3_stmt *rows = NULL;
	auto_with(finalize) sqlite3_stmt *insert = NULL;
	auto_buf struct buf sql = { 0 };

	if (sqlite3_prepare_v2(from, select, -1, &rows, NULL) != SQLITE_OK)
		return false;
	/* By name, since an older format has fewer columns. */
	buf_printf(&sql, "INSERT OR IGNORE INTO %s ", table->name);
	for (int i = 0; i < sqlite3_column_count(rows); i++)
		buf_printf(&sql, "%c%s", i ? ',' : '(', sqlite3_column_name(rows, i));
	buf_puts(&sql, ") VALUES (?");
	for (int i = 1; i < sqlite3_column_count(rows); i++)
		buf_puts(&sql, ", ?");
	buf_putc(&sql, ')');
	if (sqlite3_prepare_v2(to, sql.data, -1, &insert, NULL) != SQLITE_OK)
		return false;

	int64_t next = 0;
	int result = SQLITE_OK;
	int skips = 0;
	for (int stuck = 0; result != SQLITE_DONE && skips < SKIPS_LIMIT; skips++) {
		sqlite3_reset(rows);
		sqlite3_bind_int64(rows, 1, next);
		for (; (result = sqlite3_step(rows)) == SQLITE_ROW; stuck = 0) {
			for (int i = 0; i < sqlite3_column_count(rows); i++)
				sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i));
			sqlite3_step(insert);
			sqlite3_reset(insert);
			next = MAX(next, MIN(sqlite3_column_int64(rows, 0), INT64_MAX / 2));
		}
		next += 1 + stuck++ / 8;
	}
	return skips == 1;
}

static int64_t highest_content_file(const struct store *store)
{
	auto_strings struct strings names = { 0 };
	int64_t highest = 0;

	list_folder(store->content_fd, ".", &names);
	strings_foreach(name, &names)
		highest = MAX(highest, strtoll(*name, NULL, 10));
	return highest;
}

static bool has_schema(sqlite3 *db)
{
	return sqlite3_exec(db, "SELECT 1 FROM nodes LIMIT 0", NULL, NULL, NULL) == SQLITE_OK;
}

/* The first page holds the header and the schema, and is the same in every store but for a few numbers. */
static void borrow_first_page(sqlite3 *damaged, const char *damaged_path, sqlite3 *fresh)
{
	enum {
		PAGE = 4096,
		LOG_VERSIONS_AT = 18,
		PAGE_COUNT_AT = 28
	};
	auto_buf struct buf file = { 0 };
	sqlite3_int64 size = 0;

	if (read_file(AT_FDCWD, damaged_path, INT32_MAX / 2, &file) < 0 || file.length < PAGE)
		return;

	unsigned char *model = sqlite3_serialize(fresh, "main", &size, 0);
	unsigned char *image = size >= PAGE ? sqlite3_malloc64(file.length) : NULL;
	if (image) {
		memcpy(image, file.data, file.length);
		memcpy(image, model, PAGE);
		memset(image + LOG_VERSIONS_AT, 1, 2);
		memset(image + PAGE_COUNT_AT, 0, 4);
		size = (sqlite3_int64)file.length;
		sqlite3_deserialize(damaged, "main", image, size, size, SQLITE_DESERIALIZE_FREEONCLOSE);
	}
	sqlite3_free(model);
}

static void open_damaged(const char *path, sqlite3 *fresh, sqlite3 **ret)
{
	for (int attempt = 0; attempt < 2 && (!*ret || !has_schema(*ret)); attempt++) {
		sqlite3_close(*ret);
		sqlite3_open_v2(attempt ? ":memory:" : path, ret, SQLITE_OPEN_READWRITE, NULL);
		if (attempt)
			borrow_first_page(*ret, path, fresh);
		/* This makes SQLite read a file that is shorter than its header says. */
		sqlite3_db_config(*ret, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
		sqlite3_db_config(*ret, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	}
}

static int fill(struct store *store, const char *damaged_path, struct strings *notes)
{
	auto_with(disconnect) sqlite3 *damaged = NULL;

	open_damaged(damaged_path, store->db, &damaged);

	int r = db_begin(store, true);
	if (r < 0)
		return r;
	for (size_t i = 0; i < countof(tables); i++)
		if (!copy_table(damaged, store->db, &tables[i]) && tables[i].loss)
			strings_add(notes, tables[i].loss);
	r = db_run(store, "DELETE FROM entries WHERE node > 0 AND node NOT IN (SELECT id FROM nodes)", "");
	if (r == 0)
		r = db_run(
			store,
			"UPDATE counters SET file = max(?, (SELECT coalesce(max(file), 0) + 1 FROM layers)), "
			"seq = 1 + max((SELECT coalesce(max(seq), 0) FROM journal), (SELECT "
			"coalesce(max(seq), 0) FROM node_history), (SELECT coalesce(max(seq), 0) FROM "
			"entry_history)), "
			"node = 1 + max(3, (SELECT coalesce(max(id), 0) FROM nodes), (SELECT "
			"coalesce(max(id), 0) FROM node_history), (SELECT coalesce(max(parent), 0) FROM "
			"entries)), "
			"command = 1 + max((SELECT coalesce(max(id), 0) FROM commands), (SELECT "
			"coalesce(max(command), 0) FROM journal))",
			"i", highest_content_file(store) + 1);
	return r < 0 ? r : db_commit(store, true);
}

static int set_aside(const struct session *session, const char *new_name)
{
	static const char *const endings[] = { "-wal", "-journal", "" };

	unlinkat(session->dir_fd, STORE_DATABASE "-shm", 0);
	/* It counts batches as the damaged database did. */
	overwrite_log_delete(session);
	for (size_t i = 0; i < countof(endings); i++) {
		auto_free char *from = xformat("%s%s", STORE_DATABASE, endings[i]);
		auto_free char *to = xformat("%s%s", new_name, endings[i]);

		if (renameat(session->dir_fd, from, session->dir_fd, to) < 0 && errno != ENOENT)
			return fail_errno(last_error(), "cannot set '%s/%s' aside", session->path, from);
	}
	return 0;
}

static int forget_lost_files(struct edit *edit, struct view *view, struct strings *notes)
{
	auto_differences struct differences held = { 0 };
	struct store *store = edit->store;
	int r = view_held_paths(view, &held);

	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		auto_free char *shown = project_show_path(store->session->project, item->path);

		if (!record_is_whole(store, item->after)) {
			strings_push(notes, xformat("the session's version of '%s' is lost", shown));
			r = edit_follow_host(edit, item->path);
		} else if (!record_is_whole(store, item->before)) {
			/* By identity alone, so that a later edit on the host still counts as a conflict. */
			struct record base = *item->before;

			base.flags |= RECORD_ON_HOST;
			base.content = (struct content){ 0 };
			base.origin = (char *)item->path;
			r = edit_store_base(edit, item->path, &base);
		}
	}
	return r;
}

static int recover(struct edit *edit, const struct record *record, struct strings *notes)
{
	auto_rows sqlite3_stmt *row = NULL;
	int64_t folder;

	int r = db_query(edit->store, &row, "SELECT path FROM journal WHERE node = ? ORDER BY seq DESC", "i",
			 record->id);
	if (r == 0)
		r = db_step(edit->store, row);
	if (r < 0)
		return r;

	const char *known = r && db_text(row, 0) ? path_name(db_text(row, 0)) : "unknown";
	auto_free char *name = xformat("%" PRId64 "-%.200s", record->id, known);
	auto_free char *path = path_join(edit->store->session->project->root, RECOVERED_FOLDER);
	strings_push(notes, xformat("saved '%s/%s', which had lost its name", RECOVERED_FOLDER, name));
	r = edit_anchor(edit, path, &folder);
	return r < 0 ? r : edit_bind(edit, folder, name, (struct binding){ record->id });
}

/* A base has no name of this kind, and is told by being just what the host had. */
static bool is_worth_recovering(struct store *store, const struct image_node *node)
{
	const struct record *record = node->record;

	if (!record || node->references || node->id < NODE_FIRST_FREE ||
	    record->flags & (RECORD_LINKED | RECORD_FROZEN))
		return false;
	if (S_ISDIR(record->mode))
		return !(record->flags & RECORD_ON_HOST) || node->entries;
	return !(record->flags & RECORD_ON_HOST) && record->mtime != record->host.mtime &&
	       record_is_whole(store, record);
}

static int mend_tree(struct store *store, struct strings *notes)
{
	auto_edit struct edit *edit = NULL;

	int r = edit_begin(store, &edit);
	if (r < 0)
		return r;
	edit_unlisted(edit);
	r = edit_step(edit);
	for (const struct image_node *node = r < 0 ? NULL : edit->view->image.nodes; r == 0 && node;
	     node = node->next)
		if (is_worth_recovering(store, node))
			r = recover(edit, node->record, notes);
	if (r == 0)
		r = forget_lost_files(edit, edit->view, notes);
	return r < 0 ? r : edit_commit(edit);
}

int store_repair(struct session *session, struct strings *notes)
{
	auto_free char *name =
		xformat("%s.damaged-%" PRId64, STORE_DATABASE, clock_ns(CLOCK_REALTIME) / NS_PER_MS);
	auto_free char *path = path_join(session->path, name);
	auto_store struct store *store = NULL;

	int r = session_lock(session);
	if (r == 0)
		r = set_aside(session, name);
	if (r < 0)
		return r;
	strings_push(notes, xformat("kept the damaged database as '%s'", path));
	r = store_open(session, &store);
	if (r == 0)
		r = fill(store, path, notes);
	return r < 0 ? r : mend_tree(store, notes);
}
