#include "tools/show/authors.h"

#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/base/search.h"
#include "tools/show/describe.h"

struct sought {
	const struct change *change;
	int64_t *id;
	/* Without its texts. */
	struct journal_entry entry;
	bool found;
	UT_hash_handle by_node;
};

struct author_search {
	/* In the order of the set. */
	struct sought *items;
	size_t count;
	size_t left;
	struct sought *nodes;
};

static void credit(struct author_search *search, struct sought *sought, const struct journal_entry *entry)
{
	if (sought->found)
		return;
	sought->found = true;
	*sought->id = entry->command;
	sought->entry = (struct journal_entry){ entry->seq, .op = entry->op, .command = entry->command,
						.path = sought->change->path };
	search->left--;
}

static int compare_sought(const void *path, const void *sought)
{
	return path_compare(path, ((const struct sought *)sought)->change->path);
}

/* A rename is one entry, however many files it moves. */
static void credit_path(struct author_search *search, const char *path, const struct journal_entry *entry)
{
	size_t first =
		search_place(path, search->items, search->count, sizeof(*search->items), compare_sought);

	for (size_t i = first; i < search->count; i++) {
		const char *rest = path_below(search->items[i].change->path, path);

		if (!rest || (*rest && entry->op != OP_RENAME))
			return;
		credit(search, &search->items[i], entry);
	}
}

static int visit_entry(const struct journal_entry *entry, void *context)
{
	struct author_search *search = context;
	struct sought *same_file;

	HASH_FIND(by_node, search->nodes, &entry->node, sizeof(entry->node), same_file);
	if (same_file)
		credit(search, same_file, entry);
	if (entry->path)
		credit_path(search, entry->path, entry);
	if (entry->from && entry->op == OP_RENAME)
		credit_path(search, entry->from, entry);
	return search->left == 0;
}

/* Telling a change's tool call takes all commands, so that is spared a session that has none. */
static int load_commands(const struct changes *changes, const struct author_search *search,
			 struct authors *authors)
{
	struct store *store = changes->workspace->store;

	int r = credits_load(store, &authors->credits);
	if (r < 0 || !authors->credits.calls.count)
		return r ?: commands_load_only(store, authors->ids, changes->count, &authors->commands);

	commands_free(&authors->commands);
	r = commands_load(store, &authors->commands);
	authors->credit_of = xalloc(changes->count * sizeof(*authors->credit_of));
	for (const struct sought *sought = search->items; r == 0 && sought < search->items + search->count;
	     sought++)
		if (sought->found)
			authors->credit_of[sought->change - changes->items] =
				credit_find(&authors->credits, &authors->commands, &sought->entry);
	return r;
}

int authors_find(const struct changes *changes, bool (*wanted)(const struct change *change),
		 struct authors *authors)
{
	const struct workspace *workspace = changes->workspace;
	struct journal_query query = { 0, changes->until ?: workspace->point, OPS_THAT_CHANGE_FILES, true };
	struct author_search search = { 0 };

	free(authors->ids);
	free(take(authors->credit_of));
	authors->ids = xalloc((changes->count + 1) * sizeof(*authors->ids));
	for (size_t i = 0; i < changes->count; i++)
		if (wanted(&changes->items[i]))
			*array_push(search.items, search.count) =
				(struct sought){ &changes->items[i], &authors->ids[i] };
	if (!search.count)
		return 0;

	for (struct sought *sought = search.items; sought < search.items + search.count; sought++)
		if (sought->change->after->mode && sought->change->after->id)
			HASH_ADD_KEYPTR(by_node, search.nodes, &sought->change->after->id, sizeof(int64_t),
					sought);
	search.left = search.count;

	int r = journal_each(workspace->store, &query, visit_entry, &search);
	HASH_CLEAR(by_node, search.nodes);
	if (r >= 0)
		r = load_commands(changes, &search, authors);
	free(search.items);
	return r;
}

void authors_free(struct authors *authors)
{
	commands_free(&authors->commands);
	free(take(authors->ids));
	free(take(authors->credit_of));
	credits_free(&authors->credits);
}

char *author_text(const struct authors *authors, const struct changes *changes, const struct change *change,
		  size_t limit)
{
	const size_t index = change - changes->items;
	const struct command *command =
		authors->ids ? commands_find(&authors->commands, authors->ids[index]) : NULL;

	if (command && authors->credit_of && authors->credit_of[index].call)
		return credit_text(authors->credit_of[index], limit);
	return command ? command_text(command, limit) : NULL;
}
