#include "tools/changes/rewrites.h"

#include "lib/base/path.h"

void rewrites_free(struct rewrites *rewrites)
{
	free(rewrites->items);
	*rewrites = (struct rewrites){ 0 };
}

static bool cancel_latest(struct rewrites *list)
{
	for (size_t i = list->count; i-- > 0;)
		if (list->items[i].op == OP_APPLY || list->items[i].op == OP_DISCARD) {
			memmove(list->items + i, list->items + i + 1,
				(--list->count - i) * sizeof(*list->items));
			return true;
		}
	return false;
}

static int add_rewrite(const struct journal_entry *entry, void *context)
{
	struct rewrites *list = context;
	const char *limit = entry->op == OP_APPLY ? strstr(entry->detail ?: "", APPLIED_UP_TO) : NULL;

	if (entry->op != OP_UNDO || !cancel_latest(list))
		*array_push(list->items, list->count) =
			(struct rewrite){ entry->op, entry->seq,
					  limit ? strtoll(limit + strlen(APPLIED_UP_TO), NULL, 10)
						: entry->seq };
	return 0;
}

int rewrites_load(struct store *store, int64_t since, struct rewrites *out)
{
	const uint32_t ops = OP_BIT(OP_APPLY) | OP_BIT(OP_DISCARD) | OP_BIT(OP_SYNC) | OP_BIT(OP_UNDO);

	return journal_each(store, &(struct journal_query){ since, .ops = ops }, add_rewrite, out);
}

int rewrite_sides_open(struct store *store, const struct rewrite *rewrite, struct rewrite_sides *sides)
{
	int r = 0;

	for (int i = 0; r == 0 && i < 2; i++)
		r = view_open(store, rewrite->seq + i, &sides->views[i])
			    ?: view_differences(sides->views[i], DIFFERENCES_WITH_UNCHANGED, &sides->held[i]);
	return r;
}

void rewrite_sides_close(struct rewrite_sides *sides)
{
	for (int i = 0; i < 2; i++) {
		differences_free(&sides->held[i]);
		view_close(&sides->views[i]);
	}
}

int rewritten_each(const struct rewrite_sides *sides, rewritten_visitor *visit, void *context)
{
	const struct difference *held[2];
	size_t at[2] = { 0 };
	int r = 0;

	for (const char *path;
	     r == 0 && (path = differences_next(&sides->held[0], &sides->held[1], at, held));)
		if (!held[0] || !held[1] || held[0]->before->id != held[1]->before->id ||
		    !record_is_same_version(held[0]->after, held[1]->after))
			r = visit(path, held[0], held[1], context);
	return r;
}
