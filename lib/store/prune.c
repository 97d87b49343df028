#include "lib/store/prune.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/io.h"
#include "lib/base/search.h"
#include "lib/base/sorted.h"
#include "lib/store/content.h"
#include "lib/store/deferred_copy.h"
#include "lib/store/forget.h"
#include "lib/store/hostfile.h"
#include "lib/store/pins.h"
#include "lib/store/retained.h"

/* Small transactions, so that a full disk has room for their log. */
#define ROWS_PER_COMMIT 256

/* Each version with its lifetime: it held at the points after `since`, up to `seq`. */
#define VERSIONS                                                                                             \
	"SELECT file, offset, length, blocks, id, seq, since, "                                              \
	"(SELECT path FROM journal WHERE journal.seq = versions.seq) FROM "                                  \
	"(SELECT file, offset, length, blocks, id, seq, "                                                    \
	"lag(seq, 1, 0) OVER (PARTITION BY id ORDER BY seq) AS since FROM node_history) AS versions "        \
	"WHERE file > 0"

/* What the versions that one path has had share. */
struct path_budget {
	bool folded;
	size_t versions_kept;
	UT_hash_handle hh;
	char stored[];
};

/* A version that may go. */
struct old_version {
	struct content content;
	int64_t disk_bytes;
	int64_t node;
	int64_t seq;
	struct path_budget *path;
	int64_t cost;
};

struct pruning {
	struct store *store;
	const struct prune_goal *goal;
	struct paths *rules;
	struct pins pins;
	/* The points that someone may return to, sorted. */
	int64_t *marks;
	size_t mark_count;
	struct content *needed;
	size_t needed_count;
	struct old_version *versions;
	size_t version_count;
	struct path_budget *paths;
	struct retained *kept;
	enum prune_outcome outcome;
	size_t rows_changed;
};

static void pruning_free(struct pruning *pruning)
{
	hash_drain(path, pruning->paths)
		free(path);
	db_abort(pruning->store);
	retained_free(&pruning->kept);
	free(pruning->versions);
	free(pruning->needed);
	free(pruning->marks);
	pins_release(&pruning->pins);
	if (pruning->rules)
		paths_free(&pruning->rules);
}

static int load_marks(struct pruning *pruning)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(pruning->store, &row,
			 "SELECT seq FROM journal WHERE op = 'checkpoint' OR " IS_EDIT " ORDER BY seq", "");

	while (r >= 0 && (r = db_step(pruning->store, row)) > 0)
		*array_push(pruning->marks, pruning->mark_count) = sqlite3_column_int64(row, 0);
	return r;
}

static bool has_mark(const struct pruning *pruning, int64_t first, int64_t last)
{
	size_t at = search_place(&first, pruning->marks, pruning->mark_count, sizeof(first), compare_numbers);

	return at < pruning->mark_count && pruning->marks[at] <= last;
}

static bool is_needed(int64_t first, int64_t last, void *context)
{
	struct pruning *pruning = context;

	if (has_mark(pruning, first, last))
		return true;
	if (!pins_touch(&pruning->pins, first + 1, last))
		return false;
	pruning->outcome = PRUNE_MORE_PINNED;
	return true;
}

static int forget_deleted(struct pruning *pruning)
{
	const struct prune_goal *goal = pruning->goal;
	const struct forgetting forgetting = { is_needed, pruning, goal->running, goal->running_count };

	if (!goal->forgets)
		return 0;
	return content_sync(pruning->store->content_fd, goal->unsynced)
		       ?: store_forget_deleted(pruning->store, &forgetting);
}

static struct path_budget *budget_of(struct pruning *pruning, const char *stored)
{
	const size_t length = strlen(stored);
	struct path_budget *budget;

	HASH_FIND(hh, pruning->paths, stored, length, budget);
	if (budget)
		return budget;

	auto_free char *path = db_decode_path(pruning->store, stored);
	budget = xalloc(sizeof(*budget) + length + 1);
	memcpy(budget->stored, stored, length + 1);
	budget->folded = pruning->rules && path && paths_folded(pruning->rules, path, S_IFREG);
	HASH_ADD_KEYPTR(hh, pruning->paths, budget->stored, length, budget);
	return budget;
}

static void add_version(struct pruning *pruning, sqlite3_stmt *row)
{
	const int64_t last = sqlite3_column_int64(row, 5);
	const int64_t first = sqlite3_column_int64(row, 6) + 1;
	const bool marked = has_mark(pruning, first, last);
	const bool pinned = !marked && pins_touch(&pruning->pins, first, last);

	if (pinned)
		pruning->outcome = PRUNE_MORE_PINNED;
	if (marked || pinned)
		*array_push(pruning->needed, pruning->needed_count) = db_content(row, 0);
	else
		*array_push(pruning->versions, pruning->version_count) =
			(struct old_version){ db_content(row, 0), sqlite3_column_int64(row, 3) * 512,
					      sqlite3_column_int64(row, 4), last,
					      budget_of(pruning, db_text(row, 7) ?: "") };
}

/* The versions most worth keeping come first. */
static int compare_worth(const void *first, const void *second)
{
	const struct old_version *a = first;
	const struct old_version *b = second;

	return a->path->folded != b->path->folded ? a->path->folded - b->path->folded
						  : compare_numbers(&b->seq, &a->seq);
}

static int load_versions(struct pruning *pruning)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(pruning->store, &row, VERSIONS, "");

	while (r >= 0 && (r = db_step(pruning->store, row)) > 0)
		add_version(pruning, row);
	sort_in_order(pruning->versions, pruning->version_count, compare_worth);
	return r;
}

static int load_needed(struct pruning *pruning)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(
		pruning->store, &row,
		"SELECT file, offset, length FROM nodes WHERE file > 0 UNION ALL "
		"SELECT xattr_file, xattr_offset, xattr_length FROM nodes WHERE xattr_file UNION ALL "
		"SELECT xattr_file, xattr_offset, xattr_length FROM node_history WHERE xattr_file",
		"");

	while (r >= 0 && (r = db_step(pruning->store, row)) > 0)
		*array_push(pruning->needed, pruning->needed_count) = db_content(row, 0);
	return r;
}

static void keep_only_needed(struct pruning *pruning)
{
	retained_clear(pruning->kept);
	for (size_t i = 0; i < pruning->needed_count; i++)
		retained_add(pruning->kept, &pruning->needed[i]);
}

/* How many of the versions, in their order, the goal leaves room for. */
static size_t count_affordable(struct pruning *pruning)
{
	const struct prune_goal *goal = pruning->goal;
	size_t count = pruning->version_count;
	int64_t total = 0;

	keep_only_needed(pruning);
	for (struct old_version *version = pruning->versions; count && version < pruning->versions + count;
	     version++) {
		version->cost =
			MIN(retained_cost(pruning->kept, &version->content), MAX(version->disk_bytes, 1));
		retained_add(pruning->kept, &version->content);
		total += version->cost;
	}
	for (int64_t excess = MAX(goal->bytes, total - goal->budget); excess > 0 && count;)
		excess -= pruning->versions[--count].cost;
	return count;
}

/* The store is sound after each row, so a transaction may end anywhere. */
static int before_change(struct pruning *pruning)
{
	struct store *store = pruning->store;

	if (pruning->rows_changed++ % ROWS_PER_COMMIT)
		return 0;
	return (pruning->rows_changed > 1 ? db_commit(store, false)
					  : content_sync(store->content_fd, pruning->goal->unsynced))
		       ?: db_begin(store, true);
}

static int drop_version(struct pruning *pruning, const struct old_version *version)
{
	return before_change(pruning)
		       ?: db_run(pruning->store,
				 "UPDATE node_history SET flags = flags | ?, file = 0, offset = 0, length = "
				 "0 "
				 "WHERE seq = ? AND id = ?",
				 "iii", (int64_t)RECORD_PRUNED, version->seq, version->node);
}

/* A version that costs nothing beside those that stay, as the start of a log does, always stays too. */
static int drop_versions(struct pruning *pruning, size_t affordable)
{
	int r = 0;

	keep_only_needed(pruning);
	for (size_t i = 0; r == 0 && i < pruning->version_count; i++) {
		const struct old_version *version = &pruning->versions[i];
		const bool costs = retained_cost(pruning->kept, &version->content);

		if (costs && (i >= affordable || version->path->versions_kept++ >= HISTORY_VERSIONS)) {
			r = drop_version(pruning, version);
			continue;
		}
		retained_add(pruning->kept, &version->content);
		if (costs)
			pruning->outcome = PRUNE_MORE_LEFT;
	}
	return r;
}

/* Layers come newest first, so none is deleted while another still lies on it. */
static int rewrite_layer(int64_t number, const struct layer_rows *rows, bool changed, void *context)
{
	struct pruning *pruning = context;

	if (!changed)
		return 0;

	int r = before_change(pruning) ?: layer_rows_delete(pruning->store, number);
	return r < 0 || !rows ? r : layer_rows_put(pruning->store, rows);
}

static void punch(const struct open_file *file, int64_t start, int64_t end)
{
	start = roundup(start, CONTENT_BLOCK);
	end -= end % CONTENT_BLOCK;
	if (start < end)
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
}

static int compare_with_file(const void *number, const void *range)
{
	return compare_numbers(number, &((const struct content *)range)->file);
}

/* A file that a fork or the host shares can only go as a whole. */
static void free_unused_in(struct store *store, const char *name, const struct byte_ranges *used)
{
	const int64_t number = strtoll(name, NULL, 10);
	size_t at = search_place(&number, used->items, used->count, sizeof(*used->items), compare_with_file);
	auto_release struct open_file *file = NULL;
	int64_t unused_from = 0;
	struct stat st;

	if (at == used->count || used->items[at].file != number) {
		content_delete(store, number);
		return;
	}
	if (fstatat(store->content_fd, name, &st, 0) < 0 || st.st_nlink > 1 ||
	    st.st_size == used->items[at].length || content_open(store, number, &file) < 0)
		return;
	for (; at < used->count && used->items[at].file == number; at++) {
		punch(file, unused_from, used->items[at].offset);
		unused_from = used->items[at].offset + used->items[at].length;
	}
	punch(file, unused_from, st.st_size);
}

static int free_unused(struct store *store, const struct byte_ranges *used)
{
	auto_strings struct strings names = { 0 };
	auto_copy_numbers struct copy_numbers unfinished = deferred_copies_list(store);
	int r = list_folder(store->content_fd, ".", &names);

	for (size_t i = 0; i < unfinished.count; i++)
		strings_push(&names, xformat("%" PRId64, unfinished.items[i]));
	strings_foreach(name, &names)
		free_unused_in(store, *name, used);
	/* A descriptor would keep the room of a file that a later pruning deletes. */
	files_drop_from(&store->files, 1);
	return r;
}

/* The rows go first: a kill in between leaves bytes too many, never too few. */
int store_prune(struct store *store, const struct prune_goal *goal)
{
	auto_with(pruning_free) struct pruning pruning = { store, goal };
	auto_with(byte_ranges_free) struct byte_ranges used = { 0 };

	for (size_t i = 0; i < goal->in_use_count; i++)
		*array_push(pruning.needed, pruning.needed_count) = goal->in_use[i];

	int r = pins_hold(store, &pruning.pins)
			?: host_load_rules(store->session, &pruning.rules)
			?: load_marks(&pruning)
			?: forget_deleted(&pruning) ?: load_versions(&pruning)
			?: load_needed(&pruning) ?: retained_open(store, &pruning.kept);
	if (r != 0)
		return r;
	r = drop_versions(&pruning, count_affordable(&pruning))
		    ?: retained_resolve(pruning.kept, rewrite_layer, &pruning, &used)
		    ?: (pruning.rows_changed ? db_commit(store, true) : 0)
		    ?: free_unused(store, &used) ?: db_run(store, "UPDATE counters SET outdated = 0", "");
	return r < 0 ? r : (int)pruning.outcome;
}
