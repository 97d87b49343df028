#include "lib/store/rows.h"

#include "lib/base/json.h"

#define NODE_VALUES "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"

/* @sql takes NODE_COLUMNS and then, if @seq is not 0, that number. */
static int put_record(struct store *store, const char *sql, const struct record *r, int64_t seq)
{
	const int64_t numbers[] = {
		r->id,       r->mode,         r->flags,          r->nlink,          r->uid,
		r->gid,      r->size,         r->blocks,         r->atime,          r->mtime,
		r->ctime,    r->content.file, r->content.offset, r->content.length, r->host.dev,
		r->host.ino, r->host.size,    r->host.mtime,     r->host.ctime
	};
	auto_rows sqlite3_stmt *statement = NULL;
	int index = 1;

	int result = db_query(store, &statement, sql, "");
	if (result < 0)
		return result;
	for (size_t i = 0; i < countof(numbers); i++)
		sqlite3_bind_int64(statement, index++, numbers[i]);
	db_bind_path(store, statement, index++, r->origin);
	sqlite3_bind_text(statement, index++, r->target, -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, index++, r->xattrs.file);
	sqlite3_bind_int64(statement, index++, r->xattrs.offset);
	sqlite3_bind_int64(statement, index++, r->xattrs.length);
	if (seq)
		sqlite3_bind_int64(statement, index, seq);
	return db_step(store, statement);
}

int rows_put_node(struct store *store, const struct record *record)
{
	if (!record->mode)
		return db_run(store, "DELETE FROM nodes WHERE id = ?", "i", record->id);
	return put_record(store, "REPLACE INTO nodes (" NODE_COLUMNS ") VALUES (" NODE_VALUES ")", record, 0);
}

int rows_put_node_history(struct store *store, int64_t seq, const struct record *before)
{
	if (!before->mode)
		return db_run(store, "INSERT OR IGNORE INTO node_history (seq, id) VALUES (?, ?)", "ii", seq,
			      before->id);
	return put_record(store,
			  "INSERT OR IGNORE INTO node_history (" NODE_COLUMNS ", seq) VALUES (" NODE_VALUES
			  ", ?)",
			  before, seq);
}

int rows_put_entry(struct store *store, int64_t parent, const char *name, struct binding binding)
{
	bool is_path = parent == NODE_BASES;

	if (binding.node == BINDING_NONE)
		return db_run(store, "DELETE FROM entries WHERE parent = ? AND name = ?",
			      is_path ? "ip" : "is", parent, name);
	return db_run(store, "REPLACE INTO entries VALUES (?, ?, ?, ?)", is_path ? "ipii" : "isii", parent,
		      name, binding.node, (int64_t)binding.covers);
}

int rows_put_entry_history(struct store *store, int64_t seq, int64_t parent, const char *name,
			   struct binding before)
{
	return db_run(store, "INSERT OR IGNORE INTO entry_history VALUES (?, ?, ?, nullif(?, -1), ?)",
		      parent == NODE_BASES ? "iipii" : "iisii", seq, parent, name, before.node,
		      (int64_t)before.covers);
}

int rows_put_journal(struct store *store, const struct journal_entry *e)
{
	return db_run(store, "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      "iisnnppnnsnssn", e->seq, e->time, op_name(e->op), e->command, e->node, e->path,
		      e->from, e->bytes, e->bytes_received, e->host, (int64_t)e->port, e->rule, e->detail,
		      e->point);
}

int rows_set_journal_bytes(struct store *store, int64_t seq, int64_t bytes, int64_t bytes_received)
{
	return db_run(store, "UPDATE journal SET bytes = ?, bytes_received = ? WHERE seq = ?", "nni", bytes,
		      bytes_received, seq);
}

int rows_put_command(struct store *store, const struct command *command)
{
	auto_json json_t *words = json_array();

	strings_foreach(word, &command->argv)
		json_array_append_new(words, json_exact(*word));

	auto_free char *argv = json_dumps(words, JSON_COMPACT);
	return db_run(store, "REPLACE INTO commands VALUES (?, ?, ?, ?, ?)", "inips", command->id,
		      command->parent, command->time, command->cwd, argv);
}

int rows_put_counters(struct store *store, const struct counters *c)
{
	return db_run(store,
		      "UPDATE counters SET seq = ?, node = ?, command = ?, file = ?, pack = ?, batch = ?, "
		      "outdated = ?",
		      "iiiiiii", c->seq, c->node, c->command, c->file, c->pack, c->batch, c->outdated);
}

struct record rows_read_record(struct store *store, sqlite3_stmt *row)
{
	int64_t n[19];

	for (int i = 0; i < (int)countof(n); i++)
		n[i] = sqlite3_column_int64(row, i);

	struct record record = {
		n[0],
		n[1],
		n[2],
		n[3],
		n[4],
		n[5],
		n[6],
		n[7],
		n[8],
		n[9],
		n[10],
		.content = { n[11], n[12], n[13] },
		.xattrs = db_content(row, 21),
		.host = { n[14], n[15], n[16], n[17], n[18] },
		.origin = db_decode_path(store, db_text(row, 19)),
		.target = xstrdup_or_null(db_text(row, 20)),
	};
	/* Readers rely on these, whatever state the file is in. */
	if (!record.origin)
		record.flags &= ~(RECORD_ON_HOST | RECORD_LINKED);
	if (S_ISLNK(record.mode) && !record.target)
		record.target = xstrdup("");
	return record;
}

static int get_record(struct store *store, sqlite3_stmt *rows, struct record *ret)
{
	int r = db_step(store, rows);

	if (r < 0)
		return r;
	*ret = r ? rows_read_record(store, rows) : (struct record){ 0 };
	return 0;
}

int rows_get_node(struct store *store, int64_t id, struct record *ret)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows, "SELECT " NODE_COLUMNS " FROM nodes WHERE id = ?", "i", id);

	return r < 0 ? r : get_record(store, rows, ret);
}

int rows_get_base(struct store *store, const char *path, struct record *ret)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows,
			 "SELECT " NODE_COLUMNS
			 " FROM entries JOIN nodes ON id = node WHERE parent = 0 AND name = ?",
			 "p", path);

	return r < 0 ? r : get_record(store, rows, ret);
}

int rows_get_linked_node(struct store *store, const struct host_id *host, struct record *ret)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows,
			 "SELECT " NODE_COLUMNS
			 " FROM nodes WHERE flags & 64 AND host_ino = ? AND host_size = ? "
			 "AND host_mtime = ?",
			 "iii", host->ino, host->size, host->mtime);

	while (r == 0 && (r = get_record(store, rows, ret)) == 0 && ret->mode &&
	       !host_id_same_file(&ret->host, ret->origin, host))
		record_free(ret);
	return r;
}

static int has_row(struct store *store, const char *sql, bool *ret)
{
	int64_t found = 0;
	int r = db_integer(store, &found, sql, "");

	if (r == 0)
		*ret = found;
	return r;
}

int rows_has_entries(struct store *store, bool *ret)
{
	return has_row(store, "SELECT 1 FROM entries", ret);
}

int rows_has_linked_nodes(struct store *store, bool *ret)
{
	return has_row(store, "SELECT 1 FROM nodes INDEXED BY linked_nodes WHERE flags & 64", ret);
}

/* The columns are node and covers, and then for a visit parent and name. */
static struct binding read_binding(sqlite3_stmt *row)
{
	if (sqlite3_column_type(row, 0) == SQLITE_NULL)
		return NO_BINDING;
	return (struct binding){ sqlite3_column_int64(row, 0), sqlite3_column_int(row, 1) };
}

int rows_get_entry(struct store *store, int64_t parent, const char *name, struct binding *ret)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows, "SELECT node, covers FROM entries WHERE parent = ? AND name = ?",
			 parent == NODE_BASES ? "ip" : "is", parent, name);

	if (r == 0)
		r = db_step(store, rows);
	if (r < 0)
		return r;
	*ret = r ? read_binding(rows) : NO_BINDING;
	return 0;
}

static int visit_entries(struct store *store, sqlite3_stmt *rows, binding_visitor *visit, void *context)
{
	int r;

	while ((r = db_step(store, rows)) > 0) {
		int64_t parent = sqlite3_column_int64(rows, 2);
		auto_free char *path = parent == NODE_BASES ? db_decode_path(store, db_text(rows, 3)) : NULL;
		const char *name = parent == NODE_BASES ? path : db_text(rows, 3);
		struct binding binding = read_binding(rows);

		binding.is_folder = sqlite3_column_count(rows) > 4 && S_ISDIR(sqlite3_column_int(rows, 4));
		if (name)
			visit(parent, name, binding, context);
	}
	return r;
}

static int visit_nodes(struct store *store, sqlite3_stmt *rows, record_visitor *visit, void *context)
{
	int r;

	while ((r = db_step(store, rows)) > 0) {
		auto_with(record_free) struct record record = rows_read_record(store, rows);

		visit(&record, context);
	}
	return r;
}

int rows_each_entry_of(struct store *store, int64_t parent, binding_visitor *visit, void *context)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows,
			 "SELECT node, covers, parent, name, mode FROM entries LEFT JOIN nodes ON id = node "
			 "WHERE parent = ?",
			 "i", parent);

	return r < 0 ? r : visit_entries(store, rows, visit, context);
}

int rows_each_current(struct store *store, record_visitor *node, binding_visitor *entry, void *context)
{
	auto_rows sqlite3_stmt *nodes = NULL;
	auto_rows sqlite3_stmt *entries = NULL;

	int r = db_query(store, &nodes, "SELECT " NODE_COLUMNS " FROM nodes", "");
	if (r == 0)
		r = visit_nodes(store, nodes, node, context);
	if (r == 0)
		r = db_query(store, &entries, "SELECT node, covers, parent, name FROM entries", "");
	return r < 0 ? r : visit_entries(store, entries, entry, context);
}

int rows_each_history(struct store *store, int64_t since, int64_t until, record_visitor *node,
		      binding_visitor *entry, void *context)
{
	auto_rows sqlite3_stmt *nodes = NULL;
	auto_rows sqlite3_stmt *entries = NULL;

	int r = db_query(store, &nodes,
			 "SELECT " NODE_COLUMNS
			 " FROM node_history WHERE seq >= ? AND seq < ? ORDER BY seq DESC",
			 "ii", since, until);
	if (r == 0)
		r = visit_nodes(store, nodes, node, context);
	if (r == 0)
		r = db_query(
			store, &entries,
			"SELECT node, covers, parent, name FROM entry_history WHERE seq >= ? AND seq < ? "
			"ORDER BY seq DESC",
			"ii", since, until);
	return r < 0 ? r : visit_entries(store, entries, entry, context);
}
