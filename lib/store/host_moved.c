/* Tells a run quickly whether its session needs a sync: whether the host has changed a path that the session
 * changed too. Most sessions need none. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/git/index_file.h"
#include "lib/store/image.h"

struct open_folder {
	int64_t id;
	char *path;
};

struct host_check {
	struct store *store;
	/* The session's folders that show the host's, as far as they have been found. */
	struct open_folder *folders;
	size_t folder_count;
	/* The repository that was last asked about, and its tracked files. */
	struct project repository;
	struct strings tracked;
};

static void host_check_free(struct host_check *check)
{
	for (size_t i = 0; i < check->folder_count; i++)
		free(check->folders[i].path);
	free(check->folders);
	project_free(&check->repository);
	strings_free(&check->tracked);
}

static void add_tracked(const char *path, uint32_t size, int64_t mtime, void *tracked)
{
	if (path)
		strings_add(tracked, path);
	else
		strings_free(tracked);
}

/* Loads the tracked files of the repository around @path. Returns whether there is one. */
static bool load_tracked(struct host_check *check, const char *path)
{
	auto_free char *root = path_parent(path);
	auto_free char *dot_git = path_join(root, ".git");

	if (access(dot_git, F_OK) < 0)
		return !streq(root, "/") && load_tracked(check, root);
	if (check->repository.root && streq(check->repository.root, root))
		return true;
	project_free(&check->repository);
	strings_free(&check->tracked);
	return project_at(root, &check->repository) == 0 && check->repository.git_dir &&
	       git_index_each(check->repository.git_dir, add_tracked, &check->tracked) == 0;
}

/* Both sides often have a cache or build folder of one name, and that is no reason for a sync. */
static bool holds_tracked_files(struct host_check *check, const char *folder)
{
	const struct strings *tracked = &check->tracked;

	if (!load_tracked(check, folder))
		return false;

	auto_free char *prefix = xformat("%s/", path_below(folder, check->repository.root));
	size_t at = search_place(&prefix, tracked->items, tracked->count, sizeof(char *), order_by_text);
	return at < tracked->count && after_prefix(tracked->items[at], prefix);
}

static bool host_touched(struct host_check *check, const char *path, const struct record *base)
{
	bool frozen = base->flags & RECORD_FROZEN;
	bool is_folder = !frozen && S_ISDIR(base->mode);
	struct stat st;

	if (frozen && path_has_part(path, "objects"))
		return false;
	if (stat_without_links(path, &st) < 0)
		return !is_folder;

	const struct host_id now = host_id_from_stat(&st);
	return !host_id_untouched(&now, &base->host) && (!is_folder || holds_tracked_files(check, path));
}

/* Returns 1 if @folder holds one that the session made and the user too, 0 or -errno. */
static int search_folder(struct host_check *check, struct open_folder folder)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(check->store, &row,
			 "SELECT id, name, flags FROM entries JOIN nodes ON id = node "
			 "WHERE parent = ? AND mode & ? = ?",
			 "iii", folder.id, (int64_t)S_IFMT, (int64_t)S_IFDIR);

	while (r >= 0 && (r = db_step(check->store, row)) > 0) {
		auto_free char *path = path_join(folder.path, db_text(row, 1));
		struct stat st;

		if (sqlite3_column_int64(row, 0) < NODE_FIRST_FREE || !name_is_valid(db_text(row, 1)) ||
		    streq(path_name(path), ".git") || stat_without_links(path, &st) < 0)
			continue;
		if (sqlite3_column_int64(row, 2) & RECORD_ON_HOST)
			*array_push(check->folders, check->folder_count) =
				(struct open_folder){ sqlite3_column_int64(row, 0), take(path) };
		else if (holds_tracked_files(check, path))
			return 1;
	}
	return r;
}

/* A folder that the session made has no base, and hides the one that the user has made since. */
static int both_made_a_folder(struct host_check *check)
{
	const struct project *project = check->store->session->project;
	int r = 0;

	for (int64_t id = NODE_ROOT; id < NODE_FIRST_FREE; id++)
		*array_push(check->folders, check->folder_count) =
			(struct open_folder){ id, xstrdup(fixed_node_path(project, id)) };
	for (size_t i = 0; r == 0 && i < check->folder_count; i++)
		r = search_folder(check, check->folders[i]);
	return r;
}

int store_host_moved(struct store *store)
{
	auto_with(host_check_free) struct host_check check = { store };
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(
		store, &row,
		"SELECT " NODE_COLUMNS ", name FROM entries JOIN nodes ON id = node WHERE parent = 0", "");

	while (r >= 0 && (r = db_step(store, row)) > 0) {
		auto_with(record_free) struct record base = rows_read_record(store, row);
		auto_free char *path = db_decode_path(store, db_text(row, sqlite3_column_count(row) - 1));

		if (path && host_touched(&check, path, &base))
			return 1;
	}
	return r < 0 ? r : both_made_a_folder(&check);
}
