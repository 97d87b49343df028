#include "lib/store/notes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/json_values.h"
#include "lib/store/db.h"

char *note_encode(const struct user_note *note)
{
	auto_json json_t *fields = json_pack("{so sI sI so}", "text", json_text_or_null(note->text), "first",
					     (json_int_t)note->first, "last", (json_int_t)note->last, "lines",
					     json_text_or_null(note->lines));
	char *text = json_dumps(fields, JSON_COMPACT);

	if (!text)
		out_of_memory();
	return text;
}

struct user_note note_decode(const struct journal_entry *entry)
{
	auto_json json_t *fields = json_loads(entry->detail ?: "", 0, NULL);
	const int64_t first = MIN(MAX(json_get_integer(fields, "first"), 0), INT32_MAX);

	return (struct user_note){
		.seq = entry->seq,
		.time = entry->time,
		.path = xstrdup_or_null(entry->path),
		.first = first,
		.last = MAX(json_get_integer(fields, "last"), first),
		.text = xstrdup(json_get_string(fields, "text") ?: ""),
		.lines = xstrdup_or_null(json_get_string(fields, "lines")),
	};
}

void note_free(struct user_note *note)
{
	free(note->path);
	free(note->text);
	free(note->lines);
}

char *note_place(const struct project *project, const struct user_note *note)
{
	auto_free char *path = note->path ? project_show_path(project, note->path) : xstrdup("");

	if (!note->first)
		return take(path);
	if (note->first == note->last)
		return xformat("%s:%" PRId64, path, note->first);
	return xformat("%s:%" PRId64 "-%" PRId64, path, note->first, note->last);
}

int notes_told_until(struct store *store, int64_t *ret_point)
{
	int r = db_integer(store, ret_point,
			   "SELECT CAST(detail AS INTEGER) FROM journal WHERE op = 'news' "
			   "ORDER BY seq DESC LIMIT 1",
			   "");

	if (r == 0)
		*ret_point = MAX(*ret_point, POINT_START);
	return r;
}

static int add_note(const struct journal_entry *entry, void *context)
{
	struct user_notes *notes = context;

	*array_push(notes->items, notes->count) = note_decode(entry);
	return 0;
}

int notes_waiting(struct store *store, struct user_notes *notes)
{
	struct journal_query query = { .ops = OP_BIT(OP_NOTE) };

	return notes_told_until(store, &query.since) ?: journal_each(store, &query, add_note, notes);
}

void notes_free(struct user_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		note_free(&notes->items[i]);
	free(notes->items);
	*notes = (struct user_notes){ 0 };
}
