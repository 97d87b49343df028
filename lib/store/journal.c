#include "lib/store/journal.h"

#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/search.h"
#include "lib/store/db.h"
#include "lib/store/forget.h"
#include "lib/store/shell_wrappers.h"
#include "lib/store/turns.h"

#define ENTRIES                                                                                              \
	"SELECT seq, time, op, command, node, path, from_path, bytes, bytes_received, host, port, rule, "    \
	"detail, point FROM journal "
#define IN_RANGE "seq >= ? AND seq < ? ORDER BY seq"
#define JOURNAL_RANGE ENTRIES "WHERE " IN_RANGE
#define CHECKPOINT_RANGE ENTRIES "INDEXED BY checkpoints WHERE op = 'checkpoint' AND " IN_RANGE
#define INDEXED_RANGE ENTRIES "INDEXED BY rare_ops WHERE " IS_INDEXED " AND " IN_RANGE
#define PAGE_ENTRIES 256

static const char *const op_names[] = {
	"create",  "write", "truncate", "delete",  "rename",     "mkdir",    "rmdir",   "symlink", "link",
	"attr",    "read",  "connect",  "denied",  "checkpoint", "rollback", "revert",  "sync",    "apply",
	"discard", "undo",  "policy",   "request", "note",       "news",     "unknown",
};

_Static_assert(countof(op_names) == OP_UNKNOWN + 1, "each op has a name");

const char *op_name(enum op op)
{
	return op_names[op];
}

enum op op_from_name(const char *name)
{
	return index_among(name ?: "", op_names, OP_UNKNOWN);
}

struct journal_entry journal_entry_copy(const struct journal_entry *entry)
{
	struct journal_entry copy = *entry;

	copy.path = xstrdup_or_null(entry->path);
	copy.from = xstrdup_or_null(entry->from);
	copy.host = xstrdup_or_null(entry->host);
	copy.rule = xstrdup_or_null(entry->rule);
	copy.detail = xstrdup_or_null(entry->detail);
	return copy;
}

void journal_entry_free(struct journal_entry *copy)
{
	const char *const texts[] = { copy->path, copy->from, copy->host, copy->rule, copy->detail };

	for (size_t i = 0; i < countof(texts); i++)
		free((char *)texts[i]);
}

void journal_entries_free(struct journal_entries *list)
{
	while (list->count)
		journal_entry_free(&list->items[--list->count]);
	free(take(list->items));
}

/* Entries are copied out before they are visited, since a visitor may wait for a pager. While a query is
 * open, SQLite's log grows with every commit; where there is no log, nothing can be committed. */
static int read_page(struct store *store, const char *sql, const struct journal_query *query, size_t room,
		     struct journal_entries *page)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, sql, "ii", query->since, query->until);

	while (r >= 0 && page->count < room && (r = db_step(store, row)) > 0) {
		enum op op = op_from_name(db_text(row, 2));

		/* News with a rule only marks where an imported journal ends. */
		if ((query->ops && !(query->ops & OP_BIT(op))) || (op == OP_NEWS && db_text(row, 11)))
			continue;
		*array_push(page->items, page->count) = (struct journal_entry){
			.seq = sqlite3_column_int64(row, 0),
			.time = sqlite3_column_int64(row, 1),
			.op = op,
			.command = sqlite3_column_int64(row, 3),
			.node = sqlite3_column_int64(row, 4),
			.path = db_decode_path(store, db_text(row, 5)),
			.from = db_decode_path(store, db_text(row, 6)),
			.bytes = sqlite3_column_int64(row, 7),
			.bytes_received = sqlite3_column_int64(row, 8),
			.host = xstrdup_or_null(db_text(row, 9)),
			.port = sqlite3_column_int(row, 10),
			.rule = xstrdup_or_null(db_text(row, 11)),
			.detail = xstrdup_or_null(db_text(row, 12)),
			.point = sqlite3_column_int64(row, 13),
		};
	}
	return MIN(r, 0);
}

static int visit_page(const struct journal_entries *page, journal_visitor *visit, void *context)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < page->count; i++)
		r = visit(&page->items[i], context);
	return r;
}

int journal_each(struct store *store, const struct journal_query *query, journal_visitor *visit,
		 void *context)
{
	static const char *const ranges[2][2] = { { JOURNAL_RANGE, JOURNAL_RANGE " DESC" },
						  { INDEXED_RANGE, INDEXED_RANGE " DESC" } };
	const char *sql = ranges[query->ops && !(query->ops & ~OPS_INDEXED)][query->newest_first];
	struct journal_query rest = *query;

	/* The end is fixed first, or a busy jail could keep ahead for ever. */
	int r = rest.until ? 0 : db_integer(store, &rest.until, "SELECT max(seq) + 1 FROM journal", "");
	/* Many callers want only the first entry. */
	for (size_t room = 1; r == 0; room = MIN(room * 2, PAGE_ENTRIES)) {
		auto_with(journal_entries_free) struct journal_entries page = { 0 };

		r = read_page(store, sql, &rest, room, &page) ?: visit_page(&page, visit, context);
		if (page.count < room)
			break;
		if (rest.newest_first)
			rest.until = page.items[room - 1].seq;
		else
			rest.since = page.items[room - 1].seq + 1;
	}
	return r;
}

int checkpoints_each(struct store *store, journal_visitor *visit, void *context)
{
	const struct journal_query all = { .until = INT64_MAX };
	auto_with(journal_entries_free) struct journal_entries page = { 0 };

	return read_page(store, CHECKPOINT_RANGE, &all, SIZE_MAX, &page) ?: visit_page(&page, visit, context);
}

bool journal_entry_in_project(const struct journal_entry *entry, const struct project *project)
{
	return (entry->path && project_area(project, entry->path) == AREA_PROJECT) ||
	       (entry->from && project_area(project, entry->from) == AREA_PROJECT);
}

static int is_in_project(const struct journal_entry *entry, void *store)
{
	return journal_entry_in_project(entry, store_session(store)->project);
}

int journal_changes_project(struct store *store, int64_t from, int64_t to)
{
	return journal_each(store, &(struct journal_query){ from, to, OPS_THAT_CHANGE_FILES }, is_in_project,
			    store);
}

static void parse_argv(const char *text, struct strings *out)
{
	auto_json json_t *words = text ? json_loads(text, 0, NULL) : NULL;

	for (size_t i = 0; i < json_array_size(words); i++) {
		char *word = json_exact_value(json_array_get(words, i));

		if (word)
			strings_push(out, word);
	}
}

static int load_between(struct store *store, int64_t first, int64_t last, struct commands *commands)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(
		store, &row,
		"SELECT id, parent, time, cwd, argv FROM commands WHERE id BETWEEN ? AND ? ORDER BY id", "ii",
		first, last);

	while (r >= 0 && (r = db_step(store, row)) > 0) {
		struct command *command = array_push(commands->items, commands->count);
		int64_t parent = sqlite3_column_int64(row, 1);
		char *cwd = db_decode_path(store, db_text(row, 3));

		command->id = sqlite3_column_int64(row, 0);
		/* So that a walk up the ancestors always ends. */
		command->parent = parent < command->id ? parent : 0;
		command->time = sqlite3_column_int64(row, 2);
		command->cwd = cwd ? cwd : xstrdup("/");
		parse_argv(db_text(row, 4), &command->argv);
		command->is_script = shell_unwrap(&command->argv);
	}
	return r;
}

int commands_load(struct store *store, struct commands *commands)
{
	const int64_t known = commands->count ? commands->items[commands->count - 1].id : 0;

	return known == INT64_MAX ? 0 : load_between(store, known + 1, INT64_MAX, commands);
}

int commands_load_only(struct store *store, const int64_t *ids, size_t count, struct commands *commands)
{
	auto_free int64_t *sorted = memcpy(xresize(NULL, count + 1, sizeof(*ids)), ids, count * sizeof(*ids));
	int r = 0;

	commands_free(commands);
	qsort(sorted, count, sizeof(*sorted), compare_numbers);
	for (size_t i = 0; r == 0 && i < count; i++)
		if (!i || sorted[i] != sorted[i - 1])
			r = load_between(store, sorted[i], sorted[i], commands);
	return r;
}

const struct command *commands_find(const struct commands *commands, int64_t id)
{
	if (!commands->count)
		return NULL;
	return bsearch(&id, commands->items, commands->count, sizeof(*commands->items), compare_numbers);
}

void commands_free(struct commands *commands)
{
	for (size_t i = 0; i < commands->count; i++) {
		free(commands->items[i].cwd);
		strings_free(&commands->items[i].argv);
	}
	free(commands->items);
	*commands = (struct commands){ 0 };
}

static int find_number(struct store *store, const char *text, int64_t *ret_point)
{
	int64_t point = strtoll(text, NULL, 10);
	int64_t is_partial = 0;
	int64_t next = 0;

	int r = db_integer(store, &next, "SELECT seq FROM counters", "");
	if (r < 0)
		return r;
	if (point < POINT_START || point > next) {
		r = fail(-ENOENT, "the session '%s' has no journal entry %s", store->session->name, text);
		hint("'cowl log' shows the entries' numbers");
		return r;
	}
	r = db_integer(
		store, &is_partial,
		"SELECT 1 FROM journal WHERE seq >= ?1 AND op != 'checkpoint' AND instr(detail, ?2) = 1 "
		"AND CAST(substr(detail, length(?2)) AS INTEGER) < ?1",
		"is", point, FORGOTTEN_SINCE);
	if (is_partial)
		notice("warning: point %s may lack files that were deleted later, which were dropped for "
		       "room",
		       text);
	*ret_point = point;
	return r;
}

/* A turn that ended with its run has no checkpoint. */
static int find_turn_end(struct store *store, const char *text, int64_t *ret_point)
{
	auto_turn struct turn turn = { 0 };
	int r = turn_load_named(store, text, &turn);

	if (r == 0)
		*ret_point = turn.to;
	return r;
}

int journal_find_point(struct store *store, const char *text, int64_t *ret_point)
{
	int64_t point = POINT_START;
	int r = 0;

	if (*text && !text[strspn(text, "0123456789")])
		return find_number(store, text, ret_point);
	if (!streq(text, "start"))
		r = db_integer(store, &point,
			       "SELECT max(seq) FROM journal INDEXED BY checkpoints WHERE op = 'checkpoint' "
			       "AND detail = ?",
			       "s", text);
	if (r == 0 && !point && turn_number_of(text))
		return find_turn_end(store, text, ret_point);
	if (r == 0 && !point) {
		r = fail(-ENOENT, "the session '%s' has no checkpoint named '%s'", store->session->name,
			 text);
		hint("'cowl checkpoint --list' shows them; 'start' and a number from 'cowl log' are points "
		     "too");
	}
	if (r == 0)
		*ret_point = point;
	return r;
}

static int stop_at_first(const struct journal_entry *entry, void *ret)
{
	if (ret)
		*(struct journal_entry *)ret = (struct journal_entry){ entry->seq, entry->time, entry->op };
	return 1;
}

int journal_first(struct store *store, const struct journal_query *query, struct journal_entry *ret)
{
	return journal_each(store, query, stop_at_first, ret);
}
