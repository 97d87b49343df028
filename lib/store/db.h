/* The fields of a store, and SQLite calls that return -errno and describe their failures. For the code that
 * works on rows: lib/store, lib/edit, export and import, and the daemon. */
#pragma once

#include <sqlite3.h>

#include "lib/store/open_files.h"
#include "lib/store/store.h"

#define STORE_DATABASE "journal.db"
#define STORE_CONTENT "content"
#define STORE_COPYING "copying"
/* What is left of SESSION_RESERVE between runs, for the verbs. */
#define STORE_RESERVE_AT_REST (256 * 1024L)

/* The journal's entries of OPS_INDEXED. To use their index, a query asks for one op or says it in these
 * words. With IN, SQLite would build a table of the names for each entry that it adds. */
#define IS_INDEXED                                                                                           \
	"(op = 'rollback' OR op = 'revert' OR op = 'sync' OR op = 'apply' OR op = 'discard' OR "             \
	"op = 'undo' OR op = 'rename' OR op = 'note' OR op = 'news')"

/* Those of OPS_THAT_EDIT. */
#define IS_EDIT "op IN ('rollback', 'revert', 'sync', 'apply', 'discard', 'undo')"

/* The next unused numbers, and the file that small content is being packed into. */
struct counters {
	int64_t seq;
	int64_t node;
	int64_t command;
	int64_t file;
	int64_t pack;
	/* How many batches the daemon has committed, or in its own memory how many it has cut. */
	int64_t batch;
	/* Roughly how many bytes have passed into history since that was last pruned. */
	int64_t outdated;
};

struct layer_list {
	struct layer_rows *items;
	size_t count;
};

/* Content files that were written and not synced, 0 being their folder and -1 that of deferred copies. If it
 * fills, everything is synced. */
struct unsynced {
	int64_t files[64];
	size_t count;
};

struct store {
	struct session *session;
	/* NULL until the first statement, if the session had no database. */
	sqlite3 *db;
	struct statement *statements;
	size_t statement_count;
	/* True only while this is the session's writer; see store_become_writer(). */
	struct counters counters;
	bool editing;
	int content_fd;
	struct file_cache files;
	struct content_layer *layers;
	/* The rows of the open batch. Whoever takes them raises counters.batch. */
	struct layer_list unsaved_layers;
	struct overwrite_log *overwrites;
	struct unsynced unsynced;
	/* Whether db_sync() has synced the database file, the policy and the session's folder. */
	bool session_files_synced;
	/* What db_limit_log() has set, or 0. */
	int64_t log_limit;
	/* Bytes added to content/ since the writer began. */
	int64_t bytes_added;
};

/* Opens without creating the database, which a run that changes nothing never needs. */
int store_open_lazily(struct session *session, struct store **ret);
/* The same, leaving even one that exists until the first statement. */
int store_open_unconnected(struct session *session, struct store **ret);
/* Reads the counters and forgets what another writer may have outdated. */
int store_become_writer(struct store *store);

/* Statements are cached by the address of @sql, which must be static. Each letter of @types takes one
 * argument: i an int64_t, n one whose 0 is NULL, s a string or NULL, p an absolute path or NULL. */
int db_query(struct store *store, sqlite3_stmt **ret, const char *sql, const char *types, ...);
/* 1 for a row, 0 at the end, or -errno. */
int db_step(struct store *store, sqlite3_stmt *rows);
void db_done(sqlite3_stmt **rows);
#define auto_rows auto_with(db_done)
/* A statement that returns no rows. */
#define db_run(store, ...) db_integer(store, NULL, __VA_ARGS__)
/* Runs statements that take no values, and does not keep them prepared. */
int db_execute(struct store *store, const char *sql);
/* The first column of the first row, or 0 if there is none. */
int db_integer(struct store *store, int64_t *ret, const char *sql, const char *types, ...);

/* Paths are stored as "./a.c" in the project and "~/.bashrc" in the home, so that a session can move. */
never_null char *db_encode_path(const struct store *store, const char *path);
/* NULL for NULL, and for what is not a stored path. */
char *db_decode_path(const struct store *store, const char *stored);
void db_bind_path(struct store *store, sqlite3_stmt *statement, int index, const char *path);
const char *db_text(sqlite3_stmt *row, int column);
/* Reads a file, an offset and a length, from @column on. */
struct content db_content(sqlite3_stmt *row, int column);

int db_begin(struct store *store, bool to_write);
/* If @durable, the transaction and all before it are on disk when this returns. */
int db_commit(struct store *store, bool durable);
int db_sync(struct store *store);
void db_abort(struct store *store);
/* Keeps the write-ahead log near @bytes, or at its usual size if that is less. */
void db_limit_log(struct store *store, int64_t bytes);

/* Opens the database and brings its schema to STORE_FORMAT. */
int db_connect(struct store *store);
void db_disconnect(struct store *store);
/* Describes an SQLite result and returns its -errno. A damaged database is -EUCLEAN. */
int db_fail(struct store *store, int result);
