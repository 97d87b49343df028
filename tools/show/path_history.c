#include "tools/show/path_history.h"

#include "lib/base/path.h"

/* Every entry is compared with each of them, and only a file that is replaced over and over has many. */
#define NAME_LIMIT 512

struct former_name {
	char *path;
	/* The rename that ended it. */
	int64_t until;
};

static bool is_on_trail(struct trail *trail, const char *path, int64_t seq)
{
	if (!path)
		return false;
	for (size_t i = 0; i < trail->name_count; i++)
		if (seq < trail->names[i].until && path_below(path, trail->names[i].path))
			return true;
	return pathspec_match(&trail->spec, path) != PATHSPEC_NO;
}

static void add_name(struct trail *trail, const struct journal_entry *rename, const char *rest)
{
	auto_free char *path = rest ? path_join(rename->from, rest) : NULL;

	if (path && trail->name_count < NAME_LIMIT && !is_on_trail(trail, path, rename->seq))
		*array_push(trail->names, trail->name_count) =
			(struct former_name){ take(path), rename->seq };
}

static int trace_rename(const struct journal_entry *entry, void *context)
{
	struct trail *trail = context;

	if (!entry->path || !entry->from)
		return 0;
	if (is_on_trail(trail, entry->path, entry->seq)) {
		add_name(trail, entry, "");
		return 0;
	}
	for (size_t i = trail->name_count; i--;)
		add_name(trail, entry, path_below(trail->names[i].path, entry->path));
	for (size_t i = 0; i < trail->spec.count; i++)
		if (!trail->spec.items[i].exclude)
			add_name(trail, entry, path_below(trail->spec.items[i].path, entry->path));
	return 0;
}

int trail_trace(struct trail *trail, struct store *store)
{
	const struct journal_query query = { .ops = OP_BIT(OP_RENAME), .newest_first = true };

	return journal_each(store, &query, trace_rename, trail);
}

static bool moves_a_folder_above(const struct trail *trail, const struct journal_entry *entry)
{
	if (entry->op != OP_RENAME || !entry->path || !entry->from)
		return false;
	for (size_t i = 0; i < trail->name_count; i++)
		if (trail->names[i].until == entry->seq)
			return true;
	for (const struct pathspec_item *item = trail->spec.items;
	     item < trail->spec.items + trail->spec.count; item++)
		if (!item->exclude &&
		    (path_below(item->path, entry->path) || path_below(item->path, entry->from)))
			return true;
	return false;
}

bool trail_concerns(struct trail *trail, const struct journal_entry *entry)
{
	return !trail->spec.count || is_on_trail(trail, entry->path, entry->seq) ||
	       is_on_trail(trail, entry->from, entry->seq) || moves_a_folder_above(trail, entry);
}

void trail_free(struct trail *trail)
{
	for (size_t i = 0; i < trail->name_count; i++)
		free(trail->names[i].path);
	free(trail->names);
	pathspec_free(&trail->spec);
	*trail = (struct trail){ 0 };
}
