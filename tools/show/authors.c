#include "tools/show/authors.h"

#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/base/search.h"

struct sought {
	const struct change *change;
	int64_t *id;
	bool found;
	UT_hash_handle by_node;
};

struct hunt {
	/* In the order of the set. */
	struct sought *items;
	size_t count;
	size_t left;
	struct sought *nodes;
};

static void credit(struct hunt *hunt, struct sought *sought, const struct journal_entry *entry)
{
	if (sought->found)
		return;
	sought->found = true;
	*sought->id = entry->command;
	hunt->left--;
}

static int compare_sought(const void *path, const void *sought)
{
	return path_compare(path, ((const struct sought *)sought)->change->path);
}

/* A rename is one entry, however many files it moves. */
static void credit_path(struct hunt *hunt, const char *path, const struct journal_entry *entry)
{
	size_t first = search_place(path, hunt->items, hunt->count, sizeof(*hunt->items), compare_sought);

	for (size_t i = first; i < hunt->count; i++) {
		const char *rest = path_below(hunt->items[i].change->path, path);

		if (!rest || (*rest && entry->op != OP_RENAME))
			return;
		credit(hunt, &hunt->items[i], entry);
	}
}

static int visit_entry(const struct journal_entry *entry, void *context)
{
	struct hunt *hunt = context;
	struct sought *same_file;

	HASH_FIND(by_node, hunt->nodes, &entry->node, sizeof(entry->node), same_file);
	if (same_file)
		credit(hunt, same_file, entry);
	if (entry->path)
		credit_path(hunt, entry->path, entry);
	if (entry->from && entry->op == OP_RENAME)
		credit_path(hunt, entry->from, entry);
	return hunt->left == 0;
}

int authors_find(const struct changes *changes, bool (*wanted)(const struct change *change),
		 struct authors *authors)
{
	const struct workspace *workspace = changes->workspace;
	struct journal_query query = { 0, workspace->point, OPS_THAT_CHANGE_FILES, true };
	struct hunt hunt = { 0 };

	free(authors->ids);
	authors->ids = xalloc((changes->count + 1) * sizeof(*authors->ids));
	for (size_t i = 0; i < changes->count; i++)
		if (wanted(&changes->items[i]))
			*array_push(hunt.items, hunt.count) =
				(struct sought){ &changes->items[i], &authors->ids[i] };
	if (!hunt.count)
		return 0;

	for (struct sought *sought = hunt.items; sought < hunt.items + hunt.count; sought++)
		if (sought->change->after->mode && sought->change->after->id)
			HASH_ADD_KEYPTR(by_node, hunt.nodes, &sought->change->after->id, sizeof(int64_t),
					sought);
	hunt.left = hunt.count;

	int r = journal_each(workspace->store, &query, visit_entry, &hunt);
	HASH_CLEAR(by_node, hunt.nodes);
	free(hunt.items);
	return r < 0 ? r
		     : commands_load_only(workspace->store, authors->ids, changes->count, &authors->commands);
}

void authors_free(struct authors *authors)
{
	commands_free(&authors->commands);
	free(take(authors->ids));
}

const struct command *author_of(const struct authors *authors, const struct changes *changes,
				const struct change *change)
{
	return authors->ids ? commands_find(&authors->commands, authors->ids[change - changes->items]) : NULL;
}
