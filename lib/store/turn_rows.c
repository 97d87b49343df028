#include "lib/store/turn_rows.h"

#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/store/db.h"

/* A checkpoint that someone has called "turn-N" by hand keeps its name to itself. */
int turn_rows_open(struct store *store, const struct turn *turn, const char *key)
{
	return db_run(store,
		      "INSERT INTO turns (number, since, time, kind, prompt, key) SELECT 1 + max("
		      "(SELECT coalesce(max(number), 0) FROM turns), "
		      "(SELECT coalesce(max(CAST(substr(detail, 6) AS INTEGER)), 0) FROM journal "
		      "INDEXED BY checkpoints WHERE op = 'checkpoint' AND detail GLOB 'turn-[1-9]*' "
		      "AND detail NOT GLOB 'turn-*[^0-9]*' AND length(detail) < 17)), ?, ?, ?, ?, ?",
		      "iisss", turn->from, turn->time, turn_kind_name(turn->kind), turn->prompt, key);
}

static int close_tool_calls(struct store *store, int64_t point)
{
	return db_run(store, "UPDATE tool_calls SET until = ?, end_time = ? WHERE until IS NULL", "ii", point,
		      clock_ns(CLOCK_REALTIME));
}

int turn_rows_close(struct store *store, int64_t point)
{
	return db_run(store, "UPDATE turns SET until = ? WHERE " TURN_IS_OPEN, "i", point)
		       ?: close_tool_calls(store, point);
}

int turn_rows_close_jail(struct store *store, int64_t point)
{
	int64_t any = 0;
	/* A look first, so that this takes no lock and no room when there is nothing to do. */
	int r = db_integer(store, &any,
			   "SELECT 1 FROM turns WHERE " TURN_IS_OPEN " AND kind != 'user' "
			   "UNION ALL SELECT 1 FROM tool_calls WHERE until IS NULL",
			   "");

	if (r < 0 || !any)
		return r;
	return db_run(store, "UPDATE turns SET until = ? WHERE " TURN_IS_OPEN " AND kind != 'user'", "i",
		      point)
		       ?: close_tool_calls(store, point);
}

static int note_company(struct store *store)
{
	return db_run(store, "UPDATE turns SET in_company = 1 WHERE " TURN_IS_OPEN " AND kind = 'run'", "");
}

static int close_turn_of_run(struct store *store, int64_t point)
{
	return db_run(store, "UPDATE turns SET until = ? WHERE " TURN_IS_OPEN " AND kind = 'run'", "i",
		      point);
}

static int open_turn_of_run(struct store *store, const struct run_event *event)
{
	struct turn turn = event->turn;
	int64_t is_marked = 0;
	int64_t latest_end = 0;

	int r = db_integer(store, &is_marked,
			   "SELECT until IS NULL OR until > ? OR time >= ? FROM turns WHERE kind != 'run' "
			   "ORDER BY number DESC LIMIT 1",
			   "ii", turn.from, turn.time);
	if (r < 0 || is_marked)
		return r;
	r = close_turn_of_run(store, event->point)
		    ?: db_integer(store, &latest_end, "SELECT until FROM turns ORDER BY number DESC LIMIT 1",
				  "");
	turn.from = MAX(turn.from, latest_end);
	return r ?: turn_rows_open(store, &turn, NULL) ?: event->in_company ? note_company(store) : 0;
}

int turn_rows_note_run(struct store *store, const struct run_event *event)
{
	if (event->kind == RUN_CHANGED_PROJECT)
		return open_turn_of_run(store, event);
	return event->kind == RUN_JOINED ? note_company(store) : close_turn_of_run(store, event->point);
}
