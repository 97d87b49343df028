/* Works out from the journal which turns have been rolled back or reverted, for turns.c. */
#include "lib/store/db.h"
#include "lib/store/turns.h"

/* Marks the turns that have all their changes among the entries from @point to the rollback @seq. */
static int note_rollback(struct store *store, struct turns *turns, int64_t point, int64_t seq, bool by_jail)
{
	for (struct turn *turn = turns->items; turn < turns->items + turns->count; turn++) {
		int early = 0;
		int late = 0;

		/* The jail's rollback is itself the work of its turn. */
		if (turn->to <= point || turn->from > seq || (by_jail && turn->to > seq))
			continue;
		if (turn->from < point)
			early = journal_changes_project(store, turn->from, point);
		if (turn->to > seq)
			late = journal_changes_project(store, seq + 1, turn->to);
		if (early < 0 || late < 0)
			return early < 0 ? early : late;
		turn->taken_back |= !early && !late;
	}
	return 0;
}

/* A turn that was reverted while it was open may have gone on. */
static int note_revert(struct store *store, struct turns *turns, int64_t number, int64_t seq)
{
	for (struct turn *turn = turns->items; turn < turns->items + turns->count; turn++) {
		const int late = turn->number == number && turn->to > seq
					 ? journal_changes_project(store, seq + 1, turn->to)
					 : 0;

		if (late < 0)
			return late;
		turn->taken_back |= turn->number == number && !late;
	}
	return 0;
}

/* From the newest on: a rollback takes back the rollbacks and reverts since its point too. */
int turns_find_taken_back(struct store *store, struct turns *turns)
{
	auto_rows sqlite3_stmt *row = NULL;
	int64_t in_force_before = INT64_MAX;
	int r = db_query(store, &row,
			 "SELECT seq, point, iif(op = 'revert', detail, ''), rule IS NOT NULL FROM journal "
			 "WHERE " IS_INDEXED " AND " IS_EDIT " ORDER BY seq DESC",
			 "");

	while (r >= 0 && (r = db_step(store, row)) > 0) {
		const int64_t seq = sqlite3_column_int64(row, 0);
		const int64_t point = sqlite3_column_int64(row, 1);
		const int64_t reverted = turn_number_of(db_text(row, 2) ?: "");

		if (seq >= in_force_before)
			continue;
		if (reverted) {
			r = note_revert(store, turns, reverted, seq);
		} else if (point) {
			in_force_before = point;
			r = note_rollback(store, turns, point, seq, sqlite3_column_int(row, 3));
		}
	}
	return r;
}
