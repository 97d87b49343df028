#include "lib/store/db.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* SQLite's defaults. */
#define DB_PAGE_BYTES 4096
#define DB_LOG_PAGES 1000

struct statement {
	const char *sql;
	sqlite3_stmt *prepared;
};

static int errno_for(sqlite3 *db, int result)
{
	switch (result & 0xff) {
	case SQLITE_FULL:
		return -ENOSPC;
	case SQLITE_NOMEM:
		return -ENOMEM;
	case SQLITE_BUSY:
		return -EAGAIN;
	case SQLITE_READONLY:
		return -EROFS;
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		if (result == SQLITE_IOERR_SHMSIZE)
			return -ENOSPC;
		return db && sqlite3_system_errno(db) > 0 ? -sqlite3_system_errno(db) : -EIO;
	default:
		return -EUCLEAN;
	}
}

int db_fail(struct store *store, int result)
{
	int r = fail(errno_for(store->db, result), "cannot use the store of the session '%s': %s",
		     store->session->name, store->db ? sqlite3_errmsg(store->db) : sqlite3_errstr(result));

	if (r == -EUCLEAN)
		hint("'cowl doctor' checks it, and saves what can be saved");
	else if (r == -ENOSPC)
		hint("the disk that holds '%s' is full; 'cowl gc --all' may free some", store->session->path);
	return r;
}

void db_disconnect(struct store *store)
{
	while (store->statement_count)
		sqlite3_finalize(store->statements[--store->statement_count].prepared);
	free(take(store->statements));
	sqlite3_close(take(store->db));
}

static int prepare(struct store *store, const char *sql, sqlite3_stmt **ret)
{
	/* A busy one is being stepped through further up the stack. */
	for (size_t i = 0; i < store->statement_count; i++) {
		if (store->statements[i].sql == sql && !sqlite3_stmt_busy(store->statements[i].prepared)) {
			*ret = store->statements[i].prepared;
			return 0;
		}
	}

	int r = db_connect(store);
	if (r < 0)
		return r;
	r = sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, ret, NULL);
	if (r != SQLITE_OK)
		return db_fail(store, r);
	*array_push(store->statements, store->statement_count) = (struct statement){ sql, *ret };
	return 0;
}

char *db_encode_path(const struct store *store, const char *path)
{
	const struct project *project = store->session->project;
	const char *in_project = path_below(path, project->root);
	const char *in_home = path_below(path, project->home);

	if (in_project && (!in_home || in_project >= in_home))
		return path_join(".", in_project);
	return in_home ? path_join("~", in_home) : xstrdup(path);
}

char *db_decode_path(const struct store *store, const char *stored)
{
	const struct project *project = store->session->project;
	const char *rest;

	if (!stored || *stored == '/')
		return xstrdup_or_null(stored);
	if ((rest = path_below(stored, ".")))
		return path_join(project->root, rest);
	return (rest = path_below(stored, "~")) ? path_join(project->home, rest) : NULL;
}

void db_bind_path(struct store *store, sqlite3_stmt *statement, int index, const char *path)
{
	sqlite3_bind_text(statement, index, path ? db_encode_path(store, path) : NULL, -1, free);
}

const char *db_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

struct content db_content(sqlite3_stmt *row, int column)
{
	return (struct content){ sqlite3_column_int64(row, column), sqlite3_column_int64(row, column + 1),
				 sqlite3_column_int64(row, column + 2) };
}

static int start(struct store *store, sqlite3_stmt **ret, const char *sql, const char *types, va_list values)
{
	int r = prepare(store, sql, ret);

	for (int index = 1; r == 0 && *types; types++, index++) {
		if (*types == 'p') {
			db_bind_path(store, *ret, index, va_arg(values, const char *));
		} else if (*types == 's') {
			sqlite3_bind_text(*ret, index, va_arg(values, const char *), -1, SQLITE_TRANSIENT);
		} else {
			int64_t value = va_arg(values, int64_t);

			if (value || *types == 'i')
				sqlite3_bind_int64(*ret, index, value);
			else
				sqlite3_bind_null(*ret, index);
		}
	}
	return r;
}

int db_query(struct store *store, sqlite3_stmt **ret, const char *sql, const char *types, ...)
{
	va_list values;

	va_start(values, types);
	int r = start(store, ret, sql, types, values);
	va_end(values);
	return r;
}

int db_step(struct store *store, sqlite3_stmt *rows)
{
	int result = sqlite3_step(rows);

	if (result == SQLITE_ROW || result == SQLITE_DONE)
		return result == SQLITE_ROW;
	return db_fail(store, result);
}

void db_done(sqlite3_stmt **rows)
{
	sqlite3_reset(take(*rows));
}

int db_execute(struct store *store, const char *sql)
{
	int result = sqlite3_exec(store->db, sql, NULL, NULL, NULL);

	return result == SQLITE_OK ? 0 : db_fail(store, result);
}

int db_integer(struct store *store, int64_t *ret, const char *sql, const char *types, ...)
{
	auto_rows sqlite3_stmt *rows = NULL;
	va_list values;

	va_start(values, types);
	int r = start(store, &rows, sql, types, values);
	va_end(values);
	if (r == 0)
		r = db_step(store, rows);
	if (r >= 0 && ret)
		*ret = r ? sqlite3_column_int64(rows, 0) : 0;
	return MIN(r, 0);
}

int db_begin(struct store *store, bool to_write)
{
	return db_run(store, to_write ? "BEGIN IMMEDIATE" : "BEGIN", "");
}

/* Through SQLite's own descriptor: closing another would drop its locks. */
static int sync_part(struct store *store, int which)
{
	sqlite3_file *file = NULL;

	sqlite3_file_control(store->db, "main", which, &file);
	int result = file && file->pMethods ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : SQLITE_OK;
	return result == SQLITE_OK ? 0 : db_fail(store, result);
}

/* A new session is not synced when it is made. Syncing only its log would not do, because SQLite drops the
 * log of a database that a power cut has left empty. */
static int sync_session_files(struct store *store)
{
	static const char *const beside[] = { SESSION_POLICY, ".", "..", "../../current", "../.." };
	int r = sync_part(store, SQLITE_FCNTL_FILE_POINTER);

	for (size_t i = 0; r == 0 && i < countof(beside); i++)
		if ((r = sync_path(store->session->dir_fd, beside[i])) < 0)
			return fail_errno(r, "cannot sync '%s/%s'", store->session->path, beside[i]);
	store->session_files_synced = r == 0;
	return r;
}

/* SQLite fixes how a transaction syncs before it starts, and a batch learns that someone waits for it only
 * later. So the log is synced here; without a log, every commit has synced already. */
int db_sync(struct store *store)
{
	int r = store->session_files_synced ? 0 : sync_session_files(store);

	return r < 0 ? r : sync_part(store, SQLITE_FCNTL_JOURNAL_POINTER);
}

int db_commit(struct store *store, bool durable)
{
	int r = db_run(store, "COMMIT", "");

	if (r < 0)
		db_abort(store);
	return r == 0 && durable ? db_sync(store) : r;
}

void db_abort(struct store *store)
{
	if (store->db && !sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

void db_limit_log(struct store *store, int64_t bytes)
{
	const int64_t pages = MAX(MIN(bytes / DB_PAGE_BYTES, DB_LOG_PAGES), 1);

	if (pages == (store->log_limit ?: DB_LOG_PAGES) || db_connect(store) < 0)
		return;

	auto_free char *sql =
		xformat("PRAGMA wal_autocheckpoint = %" PRId64 "; PRAGMA journal_size_limit = %" PRId64,
			pages, 2 * pages * DB_PAGE_BYTES);
	sqlite3_exec(store->db, sql, NULL, NULL, NULL);
	store->log_limit = pages;
}
