/* Checks what must hold between the rows of an imported session, before import commits them. */

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/store/image.h"
#include "lib/store/xattrs.h"
#include "tools/archive/rows.h"

/* Every version of every node; every binding, with the last point at which it held; and the folders, with
 * their origin if that never changed. Mode bits 61440 are the type, and 16384 is a folder. */
#define WITH_HISTORY                                                                                         \
	"WITH RECURSIVE versions AS (SELECT id, mode, file, offset, origin FROM nodes "                      \
	"  UNION ALL SELECT id, mode, file, offset, origin FROM node_history WHERE mode), "                  \
	"bindings AS MATERIALIZED (SELECT 1 << 62 AS seq, parent, name, node FROM entries "                  \
	"  UNION ALL SELECT seq, parent, name, node FROM entry_history), "                                   \
	"folders AS MATERIALIZED (SELECT id, iif(min(origin) = max(origin), min(origin), NULL) AS origin "   \
	"  FROM versions WHERE mode & 61440 = 16384 AND id > 3 GROUP BY id "                                 \
	"  UNION ALL VALUES (1, ''), (2, '~'), (3, '.')) "

/* Each query finds a fault. One may rely on those before it having found none. */
static const struct {
	const char *query;
	const char *fault;
} checks[] = {
	{ WITH_HISTORY "SELECT 1 FROM versions GROUP BY id HAVING min(mode & 61440) != max(mode & 61440)",
	  "a node changes its type" },
	{ "SELECT 1 FROM entries WHERE node > 0 AND node NOT IN (SELECT id FROM nodes)",
	  "an entry leads to no node" },
	{ WITH_HISTORY "SELECT 1 FROM bindings WHERE parent > 0 AND node > 0 "
		       "AND parent NOT IN (SELECT id FROM folders)",
	  "an entry lies in no folder" },
	/* With one name each at every point, and none for the roots, no cycle can be reached. */
	{ WITH_HISTORY
	  ", spans AS (SELECT node, seq AS until, "
	  "  lag(seq, 1, 0) OVER (PARTITION BY parent, name ORDER BY seq) AS since FROM bindings) "
	  "SELECT 1 FROM (SELECT since, lag(until) OVER (PARTITION BY node ORDER BY since) AS taken "
	  "  FROM spans WHERE node IN (SELECT id FROM folders)) WHERE taken > since",
	  "a folder is in two places at once" },
	{ "WITH RECURSIVE paths(node, length) AS (VALUES (1, 0), (2, 0), (3, 0) UNION ALL "
	  "  SELECT entries.node, length + 1 + length(CAST(name AS BLOB)) FROM paths "
	  "  JOIN entries ON parent = paths.node WHERE entries.node > 0 AND length <= 65536) "
	  "SELECT max(length) > 65536 OR sum(length) > 1 << 30 FROM paths",
	  "its paths are longer than 64 KB each, or 1 GB in all" },
	{ "SELECT 1 FROM extents WHERE layer NOT IN (SELECT file FROM layers)", "an extent is in no layer" },
	{ WITH_HISTORY "SELECT 1 FROM (SELECT file, offset FROM versions UNION ALL "
		       "  SELECT below_file, below_offset FROM layers) "
		       "WHERE file > 0 AND (offset = -1) != (file IN (SELECT file FROM layers))",
	  "a layer is missing, or is used as plain content" },
};

/* A folder with RECORD_ON_HOST (1) shows its origin's entries. Outside the project that is allowed only where
 * the folder and all above it have never been anywhere else. Others get RECORD_OWN_MODE (2) instead. */
#define CUT_OFF_MOVED(table)                                                                                 \
	WITH_HISTORY ", moved(id) AS (SELECT node FROM bindings JOIN folders AS own ON own.id = node "       \
		     "  JOIN folders AS above ON above.id = parent "                                         \
		     "  WHERE (own.origin = above.origin || '/' || name) IS NOT TRUE "                       \
		     "  UNION SELECT node FROM moved JOIN bindings ON parent = moved.id WHERE node > 0) "    \
		     "UPDATE " table " SET flags = flags & ~1 | 2, host_dev = 0, host_ino = 0 "              \
		     "WHERE mode & 61440 = 16384 AND flags & 1 AND origin NOT GLOB './*' AND id IN moved"

static int refuse(const char *fault)
{
	return fail(-EBADMSG, "it is not a sound session: %s", fault);
}

static int check_content_files(struct store *store)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows,
			 WITH_HISTORY
			 "SELECT file FROM versions WHERE offset != -1 "
			 "UNION SELECT file FROM layers WHERE ranges NOTNULL "
			 "UNION SELECT below_file FROM layers WHERE below_offset != -1 "
			 "UNION SELECT file FROM extents UNION SELECT xattr_file FROM nodes "
			 "UNION SELECT xattr_file FROM node_history WHERE mode EXCEPT VALUES (0)",
			 "");

	while (r >= 0 && (r = db_step(store, rows)) > 0) {
		auto_free char *name = xformat("%" PRId64, (int64_t)sqlite3_column_int64(rows, 0));

		if (faccessat(store->content_fd, name, F_OK, 0) < 0)
			return refuse("some content is missing");
	}
	return r;
}

static int check_xattrs(struct store *store)
{
	auto_rows sqlite3_stmt *rows = NULL;
	int r = db_query(store, &rows,
			 "SELECT xattr_file, xattr_offset, xattr_length FROM nodes WHERE xattr_file UNION "
			 "SELECT xattr_file, xattr_offset, xattr_length FROM node_history WHERE xattr_file",
			 "");

	while (r >= 0 && (r = db_step(store, rows)) > 0) {
		auto_json json_t *changes = NULL;

		if (xattrs_read(store, &(struct record){ .xattrs = db_content(rows, 0) }, &changes) < 0)
			return refuse("it has extended attributes that a jail cannot set");
	}
	return r;
}

/* What no jail could have done. */
static int check_difference(const struct project *project, const struct difference *item)
{
	const struct record *after = item->after;

	if (path_below(item->path, project->state_root) && !S_ISDIR(after->mode))
		return refuse("it changes cowl's own state");
	if (after->mode && !after->id && !S_ISDIR(after->mode) && !path_below(after->origin, project->root))
		return refuse("it passes off a file of this machine as its own");
	return 0;
}

static int check_differences(struct store *store)
{
	auto_view struct view *view = NULL;
	auto_differences struct differences list = { 0 };

	int r = view_open(store, INT64_MAX, &view);
	if (r == 0)
		r = view_held_paths(view, &list);
	for (size_t i = 0; r == 0 && i < list.count; i++)
		r = check_difference(store->session->project, &list.items[i]);
	return r;
}

int archive_check_tree(struct store *store)
{
	for (size_t i = 0; i < countof(checks); i++) {
		int64_t found = 0;
		int r = db_integer(store, &found, checks[i].query, "");

		if (r < 0 || found)
			return r < 0 ? r : refuse(checks[i].fault);
	}

	int r = check_content_files(store) ?: check_xattrs(store);
	if (r == 0)
		r = db_run(store, CUT_OFF_MOVED("nodes"), "");
	if (r == 0)
		r = db_run(store, CUT_OFF_MOVED("node_history"), "");
	return r < 0 ? r : check_differences(store) ?: archive_check_bases(store);
}
