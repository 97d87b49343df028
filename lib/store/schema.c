/* The tables of journal.db, which docs/store.md explains, and how a connection to it is set up. */
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/store/db.h"
#include "lib/store/turn_rows.h"

#define APPLICATION_ID 0x636f776c
#define BUSY_TIMEOUT_MS 30000

#define NODE_FIELDS                                                                                          \
	"mode INTEGER, flags INTEGER, nlink INTEGER, uid INTEGER, gid INTEGER, size INTEGER,\n"              \
	"  blocks INTEGER, atime INTEGER, mtime INTEGER, ctime INTEGER,\n"                                   \
	"  file INTEGER, offset INTEGER, length INTEGER, host_dev INTEGER, host_ino INTEGER,\n"              \
	"  host_size INTEGER, host_mtime INTEGER, host_ctime INTEGER, origin TEXT, target TEXT"

#define ADD_XATTR_FIELDS(table)                                                                              \
	"ALTER TABLE " table " ADD xattr_file INTEGER; ALTER TABLE " table " ADD xattr_offset INTEGER;"      \
	"ALTER TABLE " table " ADD xattr_length INTEGER;"

/* Step N takes a database from format N to N + 1. A released step never changes. */
static const char *const migrations[STORE_FORMAT] = {
	"CREATE TABLE journal (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, op TEXT NOT NULL,\n"
	"  command INTEGER, node INTEGER, path TEXT, from_path TEXT, bytes INTEGER, bytes_received INTEGER,\n"
	"  host TEXT, port INTEGER, rule TEXT, detail TEXT);"
	"CREATE INDEX checkpoints ON journal (detail) WHERE op = 'checkpoint';"
	"CREATE TABLE commands (id INTEGER PRIMARY KEY, parent INTEGER, time INTEGER, cwd TEXT, argv TEXT);"
	"CREATE TABLE nodes (id INTEGER PRIMARY KEY, " NODE_FIELDS ");"
	"CREATE INDEX linked_nodes ON nodes (host_ino) WHERE flags & 64;"
	"CREATE TABLE entries (parent INTEGER, name TEXT, node INTEGER NOT NULL, covers INTEGER,\n"
	"  PRIMARY KEY (parent, name)) WITHOUT ROWID;"
	"CREATE TABLE node_history (seq INTEGER, id INTEGER, " NODE_FIELDS ",\n"
	"  PRIMARY KEY (seq, id)) WITHOUT ROWID;"
	"CREATE TABLE entry_history (seq INTEGER, parent INTEGER, name TEXT, node INTEGER, covers INTEGER,\n"
	"  PRIMARY KEY (seq, parent, name)) WITHOUT ROWID;"
	"CREATE TABLE layers (file INTEGER PRIMARY KEY, below_file INTEGER, below_offset INTEGER,\n"
	"  below_length INTEGER, ranges BLOB);"
	"CREATE TABLE counters (seq INTEGER, node INTEGER, command INTEGER, file INTEGER, pack INTEGER);"
	"INSERT INTO counters VALUES (1, 4, 1, 1, 0);",

	/* It rewrites no row and no content, so it takes a few pages however large the session is. */
	// clang-format off
	ADD_XATTR_FIELDS("nodes")
	ADD_XATTR_FIELDS("node_history")
	"CREATE TABLE extents (layer INTEGER, number INTEGER, start INTEGER, length INTEGER, file INTEGER,\n"
	"  offset INTEGER, PRIMARY KEY (layer, number)) WITHOUT ROWID;"
	"ALTER TABLE counters ADD batch INTEGER DEFAULT 0;"
	"ALTER TABLE counters ADD outdated INTEGER DEFAULT 0;"
	"ALTER TABLE journal ADD point INTEGER;"
	"CREATE INDEX rare_ops ON journal (seq) WHERE " IS_INDEXED ";"
	"CREATE TABLE turns (number INTEGER PRIMARY KEY, since INTEGER NOT NULL, until INTEGER, time INTEGER,\n"
	"  kind TEXT, prompt TEXT, key TEXT, in_company INTEGER);"
	"CREATE TABLE tool_calls (id INTEGER PRIMARY KEY, since INTEGER NOT NULL, until INTEGER, time INTEGER,\n"
	"  end_time INTEGER, key TEXT, tool TEXT, command TEXT, path TEXT);"
	"CREATE INDEX open_calls ON tool_calls (key) WHERE until IS NULL;"
	TURNS_FROM_CHECKPOINTS,
	// clang-format on
};

/* The write-ahead log relies on shared memory, which these do not keep coherent. */
static bool is_remote(int dir_fd)
{
	static const uint32_t
		types[] = { NFS_SUPER_MAGIC, SMB_SUPER_MAGIC,  0xff534d42 /* CIFS */, 0xfe534d42 /* SMB2 */,
			    V9FS_MAGIC,      CEPH_SUPER_MAGIC, AFS_FS_MAGIC,          0x0bd00bd0 /* Lustre */,
			    0x65735546 /* FUSE */ };
	struct statfs fs;

	if (fstatfs(dir_fd, &fs) < 0)
		return true;
	for (size_t i = 0; i < countof(types); i++)
		if ((uint32_t)fs.f_type == types[i])
			return true;
	return false;
}

static int read_format(struct store *store, int64_t *ret)
{
	int r = db_integer(store, ret, "PRAGMA user_version", "");

	if (r == 0 && (*ret > STORE_FORMAT || *ret < 0)) {
		r = fail(-EPROTONOSUPPORT,
			 "the session '%s' has format %" PRId64 ", and this cowl reads up to %d",
			 store->session->name, *ret, STORE_FORMAT);
		hint("upgrade cowl; the session has not been changed");
	}
	return r;
}

static int migrate(struct store *store)
{
	auto_free char *stamp =
		xformat("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, STORE_FORMAT);
	int64_t format = 0;

	/* Read again under the lock: another program may have been first. */
	int r = db_begin(store, true);
	if (r == 0)
		r = read_format(store, &format);
	for (; r == 0 && format < STORE_FORMAT; format++)
		r = db_execute(store, migrations[format]);
	if (r == 0)
		r = db_execute(store, stamp);
	return r < 0 ? r : db_commit(store, false);
}

/* A daemon migrates its store before it listens, so this one is older, and would lose its writes. */
static int refuse_if_running(const struct session *session)
{
	if (!session_is_running(session))
		return 0;

	int r = fail(-EBUSY, "the session '%s' is running under an older cowl", session->name);
	hint("let that run end, or use 'cowl stop -s %s'; the session then opens here", session->name);
	return r;
}

/* Changing the journal mode gives up at once on a lock that another first opener holds. */
static int set_journal_mode(struct store *store, const char *sql)
{
	int r;

	for (int waited = 0; (r = db_execute(store, sql)) == -EAGAIN && waited < BUSY_TIMEOUT_MS; waited += 5)
		sqlite3_sleep(5);
	return r;
}

static int set_up(struct store *store)
{
	bool remote = is_remote(store->session->dir_fd);
	int64_t format = 0;

	sqlite3_extended_result_codes(store->db, 1);
	sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	int r = read_format(store, &format);
	/* An empty database has nothing to lose, and a sync would be most of a short run's time. */
	if (r == 0 && format == 0)
		r = db_execute(store, "PRAGMA synchronous = OFF");
	if (r == 0)
		r = set_journal_mode(store,
				     remote ? "PRAGMA journal_mode = TRUNCATE" : "PRAGMA journal_mode = WAL");
	if (r == 0 && format > 0 && format < STORE_FORMAT)
		r = refuse_if_running(store->session);
	if (r == 0 && format < STORE_FORMAT)
		r = migrate(store);
	if (r == 0)
		r = db_execute(store, remote ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
	return r < 0 ? r
		     : db_execute(store, "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608");
}

static int open_database(struct store *store, const char *first_sql)
{
	auto_free char *path = path_join(store->session->path, STORE_DATABASE);
	int result = sqlite3_open_v2(path, &store->db,
				     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
	int r = result == SQLITE_OK ? db_execute(store, first_sql) : db_fail(store, result);

	if (r == 0)
		r = set_up(store);
	if (r < 0)
		db_disconnect(store);
	return r;
}

/* Counting its memory makes SQLite take a lock at every allocation. */
__attribute__((constructor)) static void configure_sqlite(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

/* A running daemon releases its larger reserve by itself. */
static void release_reserve_if_full(const struct session *session)
{
	struct statfs fs;
	struct stat st;

	if (fstatfs(session->dir_fd, &fs) == 0 &&
	    (int64_t)(fs.f_bavail * fs.f_bsize) < STORE_RESERVE_AT_REST &&
	    fstatat(session->dir_fd, SESSION_RESERVE, &st, 0) == 0 &&
	    (st.st_size <= STORE_RESERVE_AT_REST || !session_is_running(session)))
		unlinkat(session->dir_fd, SESSION_RESERVE, 0);
}

int db_connect(struct store *store)
{
	if (store->db)
		return 0;
	release_reserve_if_full(store->session);

	int r = open_database(store, "");
	if (r == -ENOSPC && unlinkat(store->session->dir_fd, SESSION_RESERVE, 0) == 0)
		r = open_database(store, "");
	/* With the database to itself, SQLite needs no room for the log's index. */
	if (r == -ENOSPC && !session_is_running(store->session))
		r = open_database(store, "PRAGMA locking_mode = EXCLUSIVE");
	if (r == 0)
		error_clear();
	return r;
}
