#include "lib/store/tie.h"

#include "lib/base/path.h"
#include "lib/store/rows.h"

int store_tied_branch(struct store *store, char **ret)
{
	const char *git_dir = store->session->project->git_dir;
	auto_free char *path = git_dir ? path_join(git_dir, TIE_FILE) : NULL;
	auto_with(record_free) struct record base = { 0 };
	auto_buf struct buf text = { 0 };
	int r = path ? rows_get_base(store, path, &base) ?: record_read(store, &base, TIE_LIMIT, &text) : 0;
	if (r < 0)
		return r;

	const char *name = after_prefix(buf_text(&text), "refs/heads/");
	*ret = name ? xstrndup(name, strcspn(name, "\n")) : NULL;
	return 0;
}

int store_deliveries(struct store *store, struct deliveries *out)
{
	const char *git_dir = store->session->project->git_dir;
	auto_free char *folder = git_dir ? path_join(git_dir, DELIVERED_FOLDER) : NULL;
	auto_rows sqlite3_stmt *row = NULL;

	if (!folder)
		return 0;

	/* '0' is the byte after '/'. */
	int r = db_query(store, &row,
			 "SELECT " NODE_COLUMNS " FROM entries JOIN nodes ON id = node "
			 "WHERE parent = 0 AND name > ?1 || '/' AND name < ?1 || '0'",
			 "p", folder);
	while (r >= 0 && (r = db_step(store, row)) > 0)
		*array_push(out->items, out->count) = rows_read_record(store, row);
	return r;
}

void deliveries_free(struct deliveries *deliveries)
{
	for (size_t i = 0; i < deliveries->count; i++)
		record_free(&deliveries->items[i]);
	free(deliveries->items);
}
