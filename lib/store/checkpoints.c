#include "lib/store/checkpoints.h"

#include "lib/store/db.h"

int checkpoints_each(struct store *store, int (*visit)(const struct journal_entry *entry, void *context),
		     void *context)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row,
			 "SELECT seq, time, rule, detail FROM journal INDEXED BY checkpoints "
			 "WHERE op = 'checkpoint' ORDER BY seq",
			 "");

	while (r == 0 && (r = db_step(store, row)) > 0) {
		const struct journal_entry entry = { .seq = sqlite3_column_int64(row, 0),
						     .time = sqlite3_column_int64(row, 1),
						     .op = OP_CHECKPOINT,
						     .rule = db_text(row, 2),
						     .detail = db_text(row, 3) };

		r = visit(&entry, context);
	}
	return r;
}
