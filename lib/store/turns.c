#include "lib/store/turns.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/store/command_line.h"
#include "lib/store/db.h"

#define TURNS                                                                                                \
	"SELECT number, since, coalesce(until, (SELECT seq FROM counters)), time, kind, until IS NULL, "     \
	"prompt FROM turns "
#define MAX_DIGITS 13

static const char *const kind_names[] = { "run", "jail", "user" };

const char *turn_kind_name(enum turn_kind kind)
{
	return kind_names[kind];
}

static struct turn read_turn(struct store *store, sqlite3_stmt *row)
{
	struct turn turn = {
		.number = sqlite3_column_int64(row, 0),
		.from = sqlite3_column_int64(row, 1),
		.to = sqlite3_column_int64(row, 2),
		.time = sqlite3_column_int64(row, 3),
		.kind = index_among(db_text(row, 4) ?: "", kind_names, TURN_OF_USER),
		.open = sqlite3_column_int(row, 5),
		.prompt = xstrdup(db_text(row, 6) ?: ""),
	};

	/* When the jail has ended, the row stays open until the next writer comes. */
	if (turn.open && turn.kind != TURN_OF_USER && !store->editing)
		turn.open = session_is_running(store->session);
	return turn;
}

int turns_load(struct store *store, struct turns *ret)
{
	auto_turns struct turns turns = { 0 };
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, TURNS "ORDER BY number", "");

	while (r >= 0 && (r = db_step(store, row)) > 0)
		*array_push(turns.items, turns.count) = read_turn(store, row);
	if (r == 0)
		r = turns_find_taken_back(store, &turns);
	if (r < 0)
		return r;
	*ret = turns;
	turns = (struct turns){ 0 };
	return 0;
}

static int load_up_to(struct store *store, int64_t number, struct turn *ret)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, TURNS "WHERE number <= ? ORDER BY number DESC LIMIT 1", "i", number)
			?: db_step(store, row);

	if (r < 0)
		return r;
	*ret = r ? read_turn(store, row) : (struct turn){ .prompt = xstrdup("") };
	return 0;
}

int turn_load_latest(struct store *store, struct turn *ret)
{
	return load_up_to(store, INT64_MAX, ret);
}

static int64_t parse_number(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return !text[digits] && digits <= MAX_DIGITS && *text != '0' ? strtoll(text, NULL, 10) : 0;
}

int64_t turn_number_of(const char *name)
{
	const char *digits = after_prefix(name, TURN_PREFIX);

	return digits ? parse_number(digits) : 0;
}

int turn_load_named(struct store *store, const char *text, struct turn *ret)
{
	const int64_t number = turn_number_of(text) ?: parse_number(text);
	auto_turn struct turn turn = { 0 };

	int r = load_up_to(store, number, &turn) ?: turns_find_taken_back(store, &(struct turns){ &turn, 1 });
	if (r < 0)
		return r;
	if (number && turn.number == number) {
		*ret = turn;
		turn.prompt = NULL;
		return 0;
	}
	if (number)
		r = fail(-ENOENT, "the session '%s' has no turn %" PRId64, store->session->name, number);
	else
		r = fail(-EUSAGE, "'%s' is not the number of a turn; they count from 1", text);
	hint("'cowl turns' lists them");
	return r;
}

void turn_free(struct turn *turn)
{
	free(take(turn->prompt));
}

void turns_free(struct turns *turns)
{
	while (turns->count)
		turn_free(&turns->items[--turns->count]);
	free(take(turns->items));
}

static int compare_with_turn(const void *key, const void *item)
{
	const int64_t seq = *(const int64_t *)key;
	const struct turn *turn = item;

	return seq < turn->from ? -1 : seq >= turn->to && !turn->open;
}

const struct turn *turns_find(const struct turns *turns, int64_t seq)
{
	if (!turns->count)
		return NULL;
	return bsearch(&seq, turns->items, turns->count, sizeof(*turns->items), compare_with_turn);
}

char *turn_title(const struct turn *turn, size_t limit)
{
	static const char spaces[] = " \t\r\n";
	struct buf title = { 0 };

	for (const char *word = turn->prompt + strspn(turn->prompt, spaces); *word && title.length <= limit;
	     word += strspn(word, spaces)) {
		const size_t length = strcspn(word, spaces);

		if (title.length)
			buf_putc(&title, ' ');
		escape_into(&title, word, length, "");
		word += length;
	}
	text_shorten(&title, limit);
	return buf_take(&title);
}

int tool_calls_load(struct store *store, struct tool_calls *ret)
{
	auto_tool_calls struct tool_calls calls = { 0 };
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row,
			 "SELECT since, coalesce(until, ?), time, tool, command, path, end_time FROM "
			 "tool_calls ORDER BY id",
			 "i", INT64_MAX);

	while (r >= 0 && (r = db_step(store, row)) > 0)
		*array_push(calls.items, calls.count) = (struct tool_call){
			.from = sqlite3_column_int64(row, 0),
			.to = sqlite3_column_int64(row, 1),
			.time = sqlite3_column_int64(row, 2),
			.end_time = sqlite3_column_int64(row, 6),
			.tool = xstrdup(db_text(row, 3) ?: ""),
			.command = xstrdup_or_null(db_text(row, 4)),
			.path = db_decode_path(store, db_text(row, 5)),
		};
	if (r < 0)
		return r;
	*ret = calls;
	calls = (struct tool_calls){ 0 };
	return 0;
}

void tool_calls_free(struct tool_calls *calls)
{
	for (size_t i = 0; i < calls->count; i++) {
		free(calls->items[i].tool);
		free(calls->items[i].command);
		free(calls->items[i].path);
	}
	free(calls->items);
	*calls = (struct tool_calls){ 0 };
}
