/* Writes the rows of turns, for the daemon, the editor and import. The caller is the store's writer. */
#pragma once

#include "lib/store/turns.h"

/* Only the latest turn can be open, and so this reads no other row. */
#define TURN_IS_OPEN "number = (SELECT max(number) FROM turns) AND until IS NULL"

/* Makes turns of the checkpoints "turn-N", which is all that format 1 has. Of several with one name the
 * latest counts, and one that was named out of order stays a mere checkpoint. */
#define TURNS_FROM_CHECKPOINTS                                                                               \
	"WITH named AS (SELECT CAST(substr(detail, 6) AS INTEGER) AS number, max(seq) AS seq, time, rule "   \
	"FROM journal WHERE op = 'checkpoint' AND detail = 'turn-' || number "                               \
	"AND number BETWEEN 1 AND 1e12 GROUP BY detail), "                                                   \
	"ranked AS (SELECT *, max(number) OVER (ORDER BY seq) AS highest FROM named) "                       \
	"INSERT INTO turns (number, since, until, time, kind) SELECT number, "                               \
	"lag(seq, 1, 1) OVER (ORDER BY seq), seq, time, iif(rule IS NULL, 'user', 'jail') FROM ranked "      \
	"WHERE number = highest;"

/* Opens a turn with the next number. None may be open. @key may be NULL. */
int turn_rows_open(struct store *store, const struct turn *turn, const char *key);
/* Ends the open turn, if there is one, and the tool calls that are under way. */
int turn_rows_close(struct store *store, int64_t point);
/* The same once the jail has ended, or was killed; so a turn of the user's stays open. */
int turn_rows_close_jail(struct store *store, int64_t point);

/* What the daemon has seen a run do. */
struct run_event {
	enum {
		/* Its first change. It becomes @turn, unless a turn was marked while it ran. */
		RUN_CHANGED_PROJECT,
		/* It joined the run whose turn may be open. */
		RUN_JOINED,
		/* The run whose turn may be open has ended, and others go on. */
		RUN_ENDED,
	} kind;
	int64_t point;
	struct turn turn;
	bool in_company;
};

int turn_rows_note_run(struct store *store, const struct run_event *event);
