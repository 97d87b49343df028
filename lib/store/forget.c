#include "lib/store/forget.h"

/* The nodes that are gone and owe nothing to the host, with the first and last entry that changed each. */
#define DELETED_NODES                                                                                        \
	"SELECT id, min(seq), max(seq) FROM node_history WHERE id NOT IN (SELECT id FROM nodes) GROUP BY "   \
	"id "                                                                                                \
	"HAVING count(origin) = 0 AND min(seq) = min(iif(mode IS NULL, seq, NULL))"

/* In order, once `gone` has the nodes and `running` the commands. ?1 is FORGOTTEN_SINCE. */
// clang-format off
static const char *const steps[] = {
	/* A folder stays if it once held something that stays, and so does a base. */
	"INSERT OR IGNORE INTO places SELECT node, parent FROM entry_history WHERE node > 0",
	"WITH RECURSIVE kept(id) AS (SELECT iif(parent, parent, node) FROM places WHERE node NOT IN gone OR NOT parent "
	"UNION SELECT parent FROM places JOIN kept ON node = id) DELETE FROM gone WHERE id IN kept",

	"INSERT INTO dropped SELECT seq FROM journal WHERE (node IN gone AND rule IS NULL AND op IN "
	"('create', 'write', 'truncate', 'delete', 'rename', 'mkdir', 'rmdir', 'symlink', 'link', 'attr'))",
	"DELETE FROM node_history WHERE id IN gone",
	"UPDATE entry_history SET node = CASE WHEN covers THEN 0 END WHERE node IN gone",
	/* What is left of their names is rows that change nothing. */
	"DELETE FROM entry_history WHERE (seq, parent, name) IN (SELECT seq, parent, name FROM "
	"(SELECT seq, parent, name, h.node * 2 + h.covers AS was, lead(h.node * 2 + h.covers, 1, e.node * 2 + e.covers) "
	"OVER (PARTITION BY parent, name ORDER BY seq) AS became "
	"FROM entry_history h LEFT JOIN entries e USING (parent, name)) WHERE was IS became AND seq IN dropped)",
	/* An entry that changed something else too, as a rename over another file does, stays. */
	"DELETE FROM dropped WHERE seq IN (SELECT seq FROM node_history UNION ALL SELECT seq FROM entry_history)",
	"UPDATE journal SET detail = ?1 || (SELECT min(seq) FROM dropped) WHERE seq = (SELECT max(seq) FROM dropped)",
	"DELETE FROM journal WHERE seq IN dropped AND seq < (SELECT max(seq) FROM dropped)",

	"WITH RECURSIVE kept(id) AS (SELECT id FROM running UNION SELECT command FROM journal WHERE command "
	"UNION SELECT parent FROM commands JOIN kept USING (id) WHERE parent) DELETE FROM commands WHERE id NOT IN kept",
};
// clang-format on

/* Returns whether there are any, or -errno. */
static int list_gone(struct store *store, const struct forgetting *forgetting)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, DELETED_NODES, "");
	bool any = false;

	while (r >= 0 && (r = db_step(store, row)) > 0) {
		if (forgetting->is_needed(sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
					  forgetting->context))
			continue;
		r = db_run(store, "INSERT INTO gone VALUES (?)", "i", (int64_t)sqlite3_column_int64(row, 0));
		any = true;
	}
	return r < 0 ? r : any;
}

static int drop_rows(struct store *store, const struct forgetting *forgetting)
{
	int r = db_execute(store, "CREATE TEMP TABLE gone (id INTEGER PRIMARY KEY);"
				  "CREATE TEMP TABLE running (id INTEGER PRIMARY KEY);"
				  "CREATE TEMP TABLE dropped (seq INTEGER PRIMARY KEY);"
				  "CREATE TEMP TABLE places (node INTEGER, parent INTEGER, "
				  "PRIMARY KEY (node, parent)) WITHOUT ROWID")
			?: list_gone(store, forgetting);
	if (r <= 0)
		return r;

	r = 0;
	for (size_t i = 0; r == 0 && i < forgetting->running_count; i++)
		r = db_run(store, "INSERT OR IGNORE INTO running VALUES (?)", "i", forgetting->running[i]);
	for (size_t i = 0; r == 0 && i < countof(steps); i++)
		r = db_run(store, steps[i], "s", FORGOTTEN_SINCE);
	return r ?: db_execute(store, "DROP TABLE gone; DROP TABLE running; DROP TABLE dropped; DROP TABLE places")
		 ?: db_commit(store, true);
}

/* The file only shrinks when it is written anew, which is worth it for a sixteenth. */
static int shrink_database(struct store *store)
{
	int64_t unused = 0;
	int64_t all = 0;
	int r = db_integer(store, &unused, "PRAGMA freelist_count", "")
			?: db_integer(store, &all, "PRAGMA page_count", "");

	if (r == 0 && unused > all / 16)
		r = db_execute(store, "VACUUM");
	return r ?: db_execute(store, "PRAGMA wal_checkpoint(PASSIVE)");
}

int store_forget_deleted(struct store *store, const struct forgetting *forgetting)
{
	int r = db_begin(store, true) ?: drop_rows(store, forgetting);

	db_abort(store);
	return r ?: shrink_database(store);
}
