#include "lib/edit/marks.h"

#include <inttypes.h>
#include <limits.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/path.h"
#include "lib/edit/internal.h"
#include "lib/policy/mask.h"
#include "lib/store/turn_rows.h"

#define NAME_KEPT 128
/* As for every checkpoint that the jail asks for. */
#define RULE_OF_JAIL "jail"

/* Never within a character. */
static char *cut(const char *text, size_t limit)
{
	return xstrndup(text, utf8_start(text, strnlen(text, limit)));
}

char *mark_text(const char *text)
{
	auto_free char *start = cut(text, TURN_TEXT_READ);

	return mask_text(start, TURN_TEXT_KEPT);
}

static char *text_or_null(const char *text)
{
	return text && *text ? mark_text(text) : NULL;
}

static char *name_or_null(const char *name)
{
	return name && *name ? cut(name, NAME_KEPT) : NULL;
}

/* A turn that is being marked, and the latest one. */
struct marking {
	struct store *store;
	struct edit *edit;
	struct turn next;
	char *key;
	struct turn latest;
	/* 1 if the latest has that key, -1 if it has another, and 0 if either has none. */
	int64_t key_matches;
};

static void marking_free(struct marking *marking)
{
	edit_end(&marking->edit);
	turn_free(&marking->next);
	turn_free(&marking->latest);
	free(marking->key);
}

static int begin_edit(struct store *store, struct edit **ret)
{
	return edit_begin(store, ret) ?: edit_open_transaction(*ret);
}

static int begin_marking(struct store *store, const struct turn_mark *mark, struct marking *marking)
{
	*marking = (struct marking){ store, .key = name_or_null(mark->key) };
	marking->next = (struct turn){ .time = clock_ns(CLOCK_REALTIME),
				       .kind = mark->from_jail ? TURN_OF_JAIL : TURN_OF_USER,
				       .prompt = text_or_null(mark->prompt) };

	return begin_edit(store, &marking->edit) ?: turn_load_latest(store, &marking->latest) ?:
	       db_integer(store, &marking->key_matches, "SELECT 2 * (key = ?) - 1 FROM turns WHERE number = ?",
			  "si", marking->key, marking->latest.number);
}

static int end_latest(struct marking *marking)
{
	struct turn *latest = &marking->latest;
	auto_free char *name = xformat(TURN_PREFIX "%" PRId64, latest->number);
	const char *rule = marking->next.kind == TURN_OF_JAIL ? RULE_OF_JAIL : NULL;

	latest->open = false;
	latest->to = edit_journal(
		marking->edit, &(struct journal_entry){ .op = OP_CHECKPOINT, .detail = name, .rule = rule });
	return latest->to < 0 ? (int)latest->to : turn_rows_close(marking->store, latest->to);
}

static int open_next(struct marking *marking, int64_t from)
{
	marking->next.from = from;
	turn_free(&marking->latest);
	return turn_rows_open(marking->store, &marking->next, marking->key)
		       ?: turn_load_latest(marking->store, &marking->latest);
}

/* A run that marks a turn is none itself. With other runs beside it, the open turn may be theirs. */
static int drop_turn_of_own_run(struct marking *marking)
{
	turn_free(&marking->latest);
	return db_run(marking->store,
		      "DELETE FROM turns WHERE " TURN_IS_OPEN " AND kind = 'run' AND in_company IS NULL", "")
		       ?: turn_load_latest(marking->store, &marking->latest);
}

int mark_turn_begin(struct store *store, const struct turn_mark *mark)
{
	auto_with(marking_free) struct marking marking = { 0 };
	int64_t of_editor = 0;

	int r = begin_marking(store, mark, &marking);
	if (r < 0 || (marking.latest.open && marking.key_matches > 0))
		return r;
	if (mark->from_jail && marking.latest.open && !after_prefix(mark->key ?: "", EDITOR_TURN_KEY))
		r = db_integer(store, &of_editor,
			       "SELECT key GLOB '" EDITOR_TURN_KEY "*' FROM turns WHERE number = ?", "i",
			       marking.latest.number);
	if (r < 0 || of_editor)
		return r;
	if (mark->from_jail)
		r = drop_turn_of_own_run(&marking);
	if (r == 0 && marking.latest.open)
		r = end_latest(&marking);
	return r ?: open_next(&marking, store->counters.seq) ?: edit_commit_unsynced(marking.edit);
}

static int end_and_commit(struct marking *marking)
{
	const struct turn *latest = &marking->latest;
	const bool is_run = latest->kind == TURN_OF_RUN;

	return db_run(marking->store,
		      "UPDATE turns SET until = NULL, kind = ?, prompt = iif(?, coalesce(?3, prompt), "
		      "coalesce(prompt, ?3)) WHERE number = ?",
		      "sisi", turn_kind_name(is_run ? marking->next.kind : latest->kind), (int64_t)is_run,
		      marking->next.prompt, latest->number)
		       ?: end_latest(marking)
		       ?: edit_commit_unsynced(marking->edit);
}

/* Whether the project has changed since the latest turn ended: 1, 0 or -errno. */
static int has_moved_on(const struct marking *marking)
{
	const struct journal_query edits = { marking->latest.to, INT64_MAX, OPS_THAT_EDIT };

	return journal_first(marking->store, &edits, NULL)
		       ?: journal_changes_project(marking->store, marking->latest.to, INT64_MAX);
}

int mark_turn_end(struct store *store, const struct turn_mark *mark)
{
	auto_with(marking_free) struct marking marking = { 0 };

	int r = begin_marking(store, mark, &marking);
	return r < 0 || !marking.latest.open || marking.key_matches < 0 ? r : end_and_commit(&marking);
}

/* Whether the latest turn, which has ended, is the one that is meant: 1, 0 or -errno. An agent may have the
 * user's own hook for this beside those that have just ended its turn. */
static int means_latest(const struct marking *marking)
{
	int64_t is_meant = 0;
	int r = db_integer(
		marking->store, &is_meant,
		"SELECT kind = 'run' OR ? AND key IS NOT NULL AND key IS coalesce(?, key) FROM turns "
		"WHERE number = ?",
		"isi", (int64_t)(marking->next.kind == TURN_OF_JAIL), marking->key, marking->latest.number);

	if (r < 0 || !is_meant)
		return r;
	r = has_moved_on(marking);
	return r < 0 ? r : !r;
}

int mark_turn_checkpoint(struct store *store, const struct turn_mark *mark, struct turn *ret)
{
	auto_with(marking_free) struct marking marking = { 0 };

	int r = begin_marking(store, mark, &marking);
	if (r == 0 && !marking.latest.open)
		r = means_latest(&marking) ?: open_next(&marking, marking.latest.to ?: POINT_START);
	if (r >= 0)
		r = end_and_commit(&marking);
	if (r < 0)
		return r;
	*ret = marking.latest;
	marking.latest.prompt = NULL;
	return 0;
}

static char *path_or_null(const char *path)
{
	return path && *path == '/' && strlen(path) < PATH_MAX ? path_absolute("/", path) : NULL;
}

int mark_tool_begin(struct store *store, const struct tool_mark *mark)
{
	auto_free char *key = name_or_null(mark->key);
	auto_free char *tool = name_or_null(mark->tool);
	auto_free char *path = path_or_null(mark->path);
	auto_free char *command = text_or_null(mark->command);
	auto_edit struct edit *edit = NULL;

	int r = begin_edit(store, &edit);
	if (r == 0)
		r = db_run(store,
			   "INSERT INTO tool_calls (since, time, key, tool, command, path) SELECT ?, ?, ?, "
			   "?, ?, ? "
			   "WHERE NOT EXISTS (SELECT 1 FROM tool_calls WHERE until IS NULL AND key = ?3)",
			   "iisssp", store->counters.seq, clock_ns(CLOCK_REALTIME), key, tool, command, path);
	return r ?: edit_commit_unsynced(edit);
}

int mark_tool_end(struct store *store, const struct tool_mark *mark)
{
	auto_free char *key = name_or_null(mark->key);
	auto_free char *tool = name_or_null(mark->tool);
	auto_free char *path = path_or_null(mark->path);
	auto_free char *command = key ? NULL : text_or_null(mark->command);
	auto_edit struct edit *edit = NULL;

	int r = begin_edit(store, &edit);
	if (r == 0)
		r = db_run(store,
			   "UPDATE tool_calls SET until = ?1, end_time = ?6 WHERE id = (SELECT min(id) "
			   "FROM tool_calls INDEXED BY open_calls WHERE until IS NULL "
			   "AND (key = ?2 OR ?2 IS NULL AND tool IS ?3 AND command IS ?4 AND path IS ?5))",
			   "issspi", store->counters.seq, key, tool, command, path, clock_ns(CLOCK_REALTIME));
	return r ?: edit_commit_unsynced(edit);
}
