#include "lib/edit/check.h"

#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/store/content.h"
#include "lib/store/image.h"

#define FILES_NAMED 10

bool record_is_whole(struct store *store, const struct record *record)
{
	struct stat st;

	for (int64_t done = 0; done < record->content.length;) {
		auto_piece struct piece piece = { 0 };

		if (content_piece(store, &record->content, done, record->content.length - done, &piece) < 0 ||
		    piece.length <= 0)
			return false;
		if (piece.file &&
		    (fstat(piece.file->fd, &st) < 0 || st.st_size < piece.offset + piece.length))
			return false;
		done += piece.length;
	}
	return true;
}

static int check_database(struct store *store, struct strings *faults)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, "PRAGMA quick_check(1)", "");

	if (r == 0)
		r = db_step(store, row);
	if (r > 0 && (!db_text(row, 0) || !streq(db_text(row, 0), "ok")))
		strings_push(faults, xformat("%s is damaged", STORE_DATABASE));
	return r < 0 ? r : 0;
}

static int check_rows(struct store *store, struct strings *faults)
{
	static const struct {
		const char *count;
		const char *fault;
	} checks[] = {
		{ "SELECT count(*) FROM entries WHERE node > 0 AND node NOT IN (SELECT id FROM nodes)",
		  "names lead to no file" },
		{ "SELECT count(*) FROM journal WHERE seq >= (SELECT coalesce(max(seq), 0) FROM counters)",
		  "journal entries lie past the journal's end" },
		{ "SELECT count(*) FROM nodes WHERE id >= (SELECT coalesce(max(node), 0) FROM counters)",
		  "files have numbers that count as unused" },
	};
	int64_t count = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && i < countof(checks); i++)
		if ((r = db_integer(store, &count, checks[i].count, "")) == 0 && count)
			strings_push(faults, xformat("%" PRId64 " %s", count, checks[i].fault));
	return r;
}

static int check_content(struct store *store, struct strings *faults)
{
	auto_view struct view *view = NULL;
	auto_differences struct differences held = { 0 };
	size_t lost = 0;

	int r = view_open(store, INT64_MAX, &view);
	if (r == 0)
		r = view_held_paths(view, &held);
	for (size_t i = 0; r == 0 && i < held.count; i++) {
		const struct difference *item = &held.items[i];
		bool own_is_whole = record_is_whole(store, item->after);

		if ((own_is_whole && record_is_whole(store, item->before)) || lost++ >= FILES_NAMED)
			continue;

		auto_free char *shown = project_show_path(store->session->project, item->path);
		strings_push(faults, xformat("the %s of '%s' is missing or cut short",
					     own_is_whole ? "base" : "content", shown));
	}
	if (lost > FILES_NAMED)
		strings_push(faults, xformat("and that of %zu more files", lost - FILES_NAMED));
	return r;
}

int store_check(struct session *session, struct strings *faults)
{
	auto_store struct store *store = NULL;
	const size_t before = faults->count;

	int r = store_open_lazily(session, &store);
	if (r == 0 && !store->db)
		return 0;
	if (r == 0)
		r = db_begin(store, false);
	if (r == 0)
		r = check_database(store, faults);
	if (r == 0 && faults->count == before)
		r = check_rows(store, faults);
	if (r == 0 && faults->count == before)
		r = check_content(store, faults);
	if (r != -EUCLEAN && r != -EIO)
		return r;
	strings_add(faults, error_message(r));
	error_clear();
	return 0;
}
