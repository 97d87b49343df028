#include "tools/show/path_history.h"

#include "lib/base/path.h"

/* Every entry is compared with each of them, and only a file that is replaced over and over has many. */
#define NAME_LIMIT 512

struct former_name {
	char *path;
	/* The rename that ended it. */
	int64_t until;
};

static bool is_on_path_history(struct path_history *path_history, const char *path, int64_t seq)
{
	if (!path)
		return false;
	for (size_t i = 0; i < path_history->name_count; i++)
		if (seq < path_history->names[i].until && path_below(path, path_history->names[i].path))
			return true;
	return pathspec_match(&path_history->spec, path) != PATHSPEC_NO;
}

static void add_name(struct path_history *path_history, const struct journal_entry *rename, const char *rest)
{
	auto_free char *path = rest ? path_join(rename->from, rest) : NULL;

	if (path && path_history->name_count < NAME_LIMIT &&
	    !is_on_path_history(path_history, path, rename->seq))
		*array_push(path_history->names, path_history->name_count) =
			(struct former_name){ take(path), rename->seq };
}

static int trace_rename(const struct journal_entry *entry, void *context)
{
	struct path_history *path_history = context;

	if (!entry->path || !entry->from)
		return 0;
	if (is_on_path_history(path_history, entry->path, entry->seq)) {
		add_name(path_history, entry, "");
		return 0;
	}
	for (size_t i = path_history->name_count; i--;)
		add_name(path_history, entry, path_below(path_history->names[i].path, entry->path));
	for (size_t i = 0; i < path_history->spec.count; i++)
		if (!path_history->spec.items[i].exclude)
			add_name(path_history, entry,
				 path_below(path_history->spec.items[i].path, entry->path));
	return 0;
}

int path_history_trace(struct path_history *path_history, struct store *store)
{
	const struct journal_query query = { .ops = OP_BIT(OP_RENAME), .newest_first = true };

	return journal_each(store, &query, trace_rename, path_history);
}

static bool moves_a_folder_above(const struct path_history *path_history, const struct journal_entry *entry)
{
	if (entry->op != OP_RENAME || !entry->path || !entry->from)
		return false;
	for (size_t i = 0; i < path_history->name_count; i++)
		if (path_history->names[i].until == entry->seq)
			return true;
	for (const struct pathspec_item *item = path_history->spec.items;
	     item < path_history->spec.items + path_history->spec.count; item++)
		if (!item->exclude &&
		    (path_below(item->path, entry->path) || path_below(item->path, entry->from)))
			return true;
	return false;
}

bool path_history_concerns(struct path_history *path_history, const struct journal_entry *entry)
{
	return !path_history->spec.count || is_on_path_history(path_history, entry->path, entry->seq) ||
	       is_on_path_history(path_history, entry->from, entry->seq) ||
	       moves_a_folder_above(path_history, entry);
}

void path_history_free(struct path_history *path_history)
{
	for (size_t i = 0; i < path_history->name_count; i++)
		free(path_history->names[i].path);
	free(path_history->names);
	pathspec_free(&path_history->spec);
	*path_history = (struct path_history){ 0 };
}
