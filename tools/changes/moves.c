#include "tools/changes/moves.h"

#include "lib/base/path.h"

struct move {
	int64_t seq;
	char *from;
	char *to;
};

int moves_add(const struct journal_entry *entry, void *moves)
{
	struct moves *list = moves;

	if (entry->op == OP_RENAME && entry->from && entry->path)
		*array_push(list->items, list->count) =
			(struct move){ entry->seq, xstrdup(entry->from), xstrdup(entry->path) };
	return 0;
}

void moves_free(struct moves *moves)
{
	for (size_t i = 0; i < moves->count; i++) {
		free(moves->items[i].from);
		free(moves->items[i].to);
	}
	free(moves->items);
}

char *moves_follow(const struct moves *moves, int64_t from, int64_t to, const char *path)
{
	const bool back = to < from;
	char *name = xstrdup(path);

	for (size_t i = 0; i < moves->count; i++) {
		const struct move *move = &moves->items[back ? moves->count - 1 - i : i];
		const bool is_between = (move->seq < from) != (move->seq < to);
		const char *rest = is_between ? path_below(name, back ? move->to : move->from) : NULL;

		if (rest) {
			auto_free char *other = name;

			name = path_join(back ? move->from : move->to, rest);
		}
	}
	return name;
}
