/* Returning the whole tree to a point. It is all SQL over the history since then, so it costs what has
 * changed and loads the tree only after an apply. */
#include "lib/base/clock.h"
#include "lib/edit/internal.h"
#include "lib/store/overlay.h"

/* In order. ?1 is the point, ?2 the rollback's own number, ?3 the time and ?4 RECORD_PRUNED. */
// clang-format off
static const char *const steps[] = {
	"CREATE TEMP TABLE past_nodes (id INTEGER PRIMARY KEY, seq INTEGER, present INTEGER, pruned INTEGER)",
	"CREATE TEMP TABLE past_entries (parent INTEGER, name TEXT, node INTEGER, covers INTEGER, "
	"PRIMARY KEY (parent, name)) WITHOUT ROWID",

	/* The oldest row of each is its state at the point. */
	"INSERT OR IGNORE INTO past_nodes SELECT id, seq, mode IS NOT NULL, coalesce(flags & ?4, 0) "
	"FROM node_history WHERE seq >= ?1 ORDER BY seq",
	"INSERT OR IGNORE INTO past_entries SELECT parent, name, node, covers "
	"FROM entry_history WHERE seq >= ?1 ORDER BY seq",
	/* A file whose bytes are lost stays as it is, or stays away. */
	"UPDATE past_entries SET node = CASE WHEN covers THEN 0 END "
	"WHERE node IN (SELECT id FROM past_nodes WHERE pruned AND id NOT IN (SELECT id FROM nodes))",

	"INSERT OR IGNORE INTO node_history (seq, " NODE_COLUMNS ") "
	"SELECT ?2, " NODE_COLUMNS " FROM past_nodes p LEFT JOIN nodes n USING (id) "
	"WHERE NOT pruned AND (present OR n.mode IS NOT NULL)",
	"DELETE FROM nodes WHERE id IN (SELECT id FROM past_nodes WHERE NOT present)",
	/* Caches that go by times, git's index among them, must notice that a file is not what it was. */
	"REPLACE INTO nodes (" NODE_COLUMNS ") SELECT " NODE_COLUMNS_WITH("?3") " "
	"FROM past_nodes CROSS JOIN node_history h USING (seq, id) WHERE present AND NOT pruned",

	"INSERT OR IGNORE INTO entry_history SELECT ?2, parent, name, e.node, e.covers "
	"FROM past_entries p LEFT JOIN entries e USING (parent, name) WHERE p.node IS NOT NULL OR e.node IS NOT NULL",
	"DELETE FROM entries WHERE (parent, name) IN (SELECT parent, name FROM past_entries WHERE node IS NULL)",
	"REPLACE INTO entries SELECT * FROM past_entries WHERE node IS NOT NULL",
	"UPDATE journal SET point = ?1 WHERE seq = ?2",
};
// clang-format on

/* A moved folder shows the host's entries at its old path, which an apply of the move has since taken to the
 * new one. Counts in @lost the folders that the host has at neither. */
static int follow_applied_moves(struct edit *edit, int64_t point, int64_t *lost)
{
	auto_differences struct differences held = { 0 };
	int64_t was_applied = 0;
	int r = db_integer(edit->store, &was_applied, "SELECT 1 FROM journal WHERE op = 'apply' AND seq >= ?",
			   "i", point);

	if (r == 0 && was_applied)
		r = edit_step(edit) ?: view_held_paths(edit->view, &held);
	for (const struct difference *item = held.items; r == 0 && item < held.items + held.count; item++) {
		if (!folder_lacks_origin(item->after, item->path))
			continue;
		if (access(item->path, F_OK) == 0)
			r = edit_follow_host(edit, item->path);
		else
			++*lost;
	}
	return r;
}

int edit_rollback(struct edit *edit, int64_t point, size_t *ret_pruned)
{
	const int64_t now = clock_ns(CLOCK_REALTIME);
	struct store *store = edit->store;
	int64_t pruned = 0;

	int r = edit_step_unseen(edit);
	for (size_t i = 0; r == 0 && i < countof(steps); i++)
		r = db_run(store, steps[i], "iiii", point, edit->seq, now, (int64_t)RECORD_PRUNED);
	if (r == 0)
		r = db_integer(store, &pruned, "SELECT count(*) FROM past_nodes WHERE pruned", "");
	if (r == 0)
		r = db_execute(store, "DROP TABLE past_nodes; DROP TABLE past_entries");
	/* History is laid over the rows by number, so no later step may be kept under an earlier one. */
	edit->quiet_seq = edit->seq;
	if (r == 0)
		r = follow_applied_moves(edit, point, &pruned);
	if (r == 0 && ret_pruned)
		*ret_pruned = pruned;
	return r;
}

int edit_forget_history(struct edit *edit)
{
	return edit_step(edit) ?: db_run(edit->store, "DELETE FROM node_history", "")
			       ?: db_run(edit->store, "DELETE FROM entry_history", "");
}
