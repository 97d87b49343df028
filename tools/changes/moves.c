#include "tools/changes/moves.h"

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/store/journal.h"

/* Paths compared for all questions together. */
#define STEP_LIMIT 2000000

void moves_free(struct moves *moves)
{
	strings_free(&moves->paths);
}

static int add_move(const struct journal_entry *entry, void *paths)
{
	if (entry->from && entry->path) {
		strings_add(paths, entry->from);
		strings_add(paths, entry->path);
	}
	return 0;
}

char *moves_follow(struct moves *moves, const char *path)
{
	const struct journal_query renames = { moves->since, moves->until, OP_BIT(OP_RENAME) };
	char *now = NULL;

	if (!moves->loaded && journal_each(moves->store, &renames, add_move, &moves->paths) < 0)
		error_clear();
	moves->loaded = true;
	moves->steps += moves->paths.count / 2;
	for (size_t i = 0; moves->steps <= STEP_LIMIT && i < moves->paths.count; i += 2) {
		const char *rest = path_below(now ?: path, moves->paths.items[i]);

		if (rest) {
			auto_free char *earlier = now;

			now = path_join(moves->paths.items[i + 1], rest);
		}
	}
	return now;
}
