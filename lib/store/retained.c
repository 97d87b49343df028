#include "lib/store/retained.h"

#include <assert.h>
#include <sys/param.h>

#include "lib/base/search.h"
#include "lib/base/sorted.h"

/* A layer, or a place in a content file. Versions that only append or cut share one, and differ in length. */
struct source {
	struct source_key {
		int64_t file;
		int64_t offset;
	} key;
	const struct layer_rows *layer;

	/* A version in the set has its first @length bytes. */
	bool in_set;
	int64_t length;
	/* A layer in the set lies over its first @shown bytes, and covers about @covered of them. */
	bool underlies;
	int64_t shown;
	int64_t covered;
	UT_hash_handle hh;
};

struct retained {
	struct layer_list layers;
	struct source *sources;
};

static struct source *source_of(struct retained *set, const struct content *content)
{
	struct source_key key;
	struct source *source;

	/* Copied as bytes, which is how the table reads it. */
	static_assert(offsetof(struct content, length) == sizeof(key), "a key is the start of a content");
	memcpy(&key, content, sizeof(key));
	HASH_FIND(hh, set->sources, &key, sizeof(key), source);
	if (!source) {
		source = xalloc(sizeof(*source));
		source->key = key;
		HASH_ADD(hh, set->sources, key, sizeof(key), source);
	}
	return source;
}

static struct source *source_of_layer(struct retained *set, const struct layer_rows *layer)
{
	return source_of(set, &(struct content){ layer->number, CONTENT_LAYER });
}

int retained_open(struct store *store, struct retained **ret)
{
	auto_retained struct retained *set = xalloc(sizeof(*set));
	struct layer_list *layers = &set->layers;
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row, "SELECT file FROM layers ORDER BY file DESC", "");

	while (r >= 0 && (r = db_step(store, row)) > 0)
		r = layer_rows_get(store, sqlite3_column_int64(row, 0),
				   array_push(layers->items, layers->count));
	if (r < 0)
		return r;
	for (size_t i = 0; i < layers->count; i++)
		source_of_layer(set, &layers->items[i])->layer = &layers->items[i];
	*ret = take(set);
	return 0;
}

void retained_free(struct retained **set)
{
	if (!*set)
		return;
	hash_drain(source, (*set)->sources)
		free(source);
	layer_list_free(&(*set)->layers);
	free(take(*set));
}

void retained_clear(struct retained *set)
{
	for (struct source *source = set->sources; source; source = source->hh.next)
		*source = (struct source){ source->key, source->layer, .hh = source->hh };
}

/* How many of the bytes before @end the layer covers, with zeros too unless only @stored ones count. */
static int64_t bytes_covered(const struct layer_rows *layer, int64_t end, bool stored)
{
	int64_t total = 0;

	for (size_t i = 0; i < layer->count; i++)
		if (layer->extents[i].file || !stored)
			total += MAX(MIN(layer->extents[i].end, end) - layer->extents[i].start, 0);
	return total;
}

int64_t retained_cost(struct retained *set, const struct content *content)
{
	const struct source *source = source_of(set, content);

	if (source->in_set)
		return MAX(content->length - source->length, 0);
	if (source->underlies)
		return MIN(source->covered + MAX(content->length - source->shown, 0), content->length);
	if (!source->layer)
		return MAX(content->length, 1);
	/* What lies below is counted when its own version is. */
	return MAX(bytes_covered(source->layer, content->length, true), 1);
}

void retained_add(struct retained *set, const struct content *content)
{
	struct source *source = content->file ? source_of(set, content) : NULL;
	int64_t shown = content->length;
	int64_t covered = 0;

	if (!source || (source->in_set && source->length >= content->length))
		return;
	source->length = content->length;
	if (source->in_set)
		return;
	source->in_set = true;
	for (bool known = false; source->layer && !known;) {
		const struct layer_rows *layer = source->layer;

		shown = MIN(shown, layer->below.length);
		covered = MIN(covered + bytes_covered(layer, shown, false), shown);
		source = source_of(set, &layer->below);
		known = source->in_set || source->underlies;
		source->underlies = true;
		source->shown = shown;
		source->covered = covered;
	}
}

static bool set_has(struct retained *set, const struct content *content)
{
	const struct source *source = source_of(set, content);

	return source->in_set && source->length >= content->length;
}

/* Merges @top with the layers below it, down to the first content that the set has in its own right. Returns
 * how many layers that were. */
static size_t condense(struct retained *set, const struct source *top, struct layer_rows *ret)
{
	auto_with(extent_map_free) struct extent_map map = { 0 };
	auto_free const struct layer_rows **chain = NULL;
	size_t depth = 0;

	*array_push(chain, depth) = top->layer;
	for (const struct layer_rows *lower; !set_has(set, &chain[depth - 1]->below) &&
					     (lower = source_of(set, &chain[depth - 1]->below)->layer);)
		*array_push(chain, depth) = lower;

	struct layer_rows bottom = *chain[depth - 1];
	*ret = (struct layer_rows){ top->layer->number };
	if (set_has(set, &bottom.below)) {
		ret->below = bottom.below;
		/* That leaves the map uncovered where it shows through. */
		bottom.below.offset = CONTENT_LAYER;
	}
	layer_rows_apply(&bottom, &map);
	for (size_t i = depth - 1; i-- > 0;)
		layer_rows_apply(chain[i], &map);

	for (struct extent extent = { 0 }; extent.end < top->length;) {
		extent = extent_map_at(&map, extent.end);
		extent.end = MIN(extent.end, top->length);
		if (extent.file || (extent.layer && extent.start < ret->below.length))
			*array_push(ret->extents, ret->count) = extent;
	}
	return depth;
}

static int compare_ranges(const void *first, const void *second)
{
	const struct content *a = first;
	const struct content *b = second;

	return compare_numbers(&a->file, &b->file) ?: compare_numbers(&a->offset, &b->offset);
}

static void merge_ranges(struct byte_ranges *ranges)
{
	size_t kept = 0;

	sort_in_order(ranges->items, ranges->count, compare_ranges);
	for (size_t i = 0; i < ranges->count; i++) {
		const struct content next = ranges->items[i];
		struct content *last = kept ? &ranges->items[kept - 1] : NULL;

		if (last && last->file == next.file && next.offset <= last->offset + last->length)
			last->length = MAX(last->length, next.offset + next.length - last->offset);
		else
			ranges->items[kept++] = next;
	}
	ranges->count = kept;
}

void byte_ranges_free(struct byte_ranges *ranges)
{
	free(take(ranges->items));
}

static int resolve_layer(struct retained *set, const struct layer_rows *stored, layer_visitor *visit,
			 void *context, struct byte_ranges *ranges)
{
	auto_with(layer_rows_free) struct layer_rows rows = { 0 };
	const struct source *source = source_of_layer(set, stored);

	if (!source->in_set)
		return visit(stored->number, NULL, true, context);

	const size_t depth = condense(set, source, &rows);
	for (const struct extent *extent = rows.extents; rows.count && extent < rows.extents + rows.count;
	     extent++)
		if (extent->file)
			*array_push(ranges->items, ranges->count) =
				(struct content){ extent->file, extent->start + extent->shift,
						  extent->end - extent->start };
	return visit(stored->number, &rows,
		     depth > 1 || rows.count < stored->count || !content_equal(&rows.below, &stored->below),
		     context);
}

int retained_resolve(struct retained *set, layer_visitor *visit, void *context, struct byte_ranges *ret)
{
	auto_with(byte_ranges_free) struct byte_ranges ranges = { 0 };

	for (size_t i = 0; i < set->layers.count; i++) {
		int r = resolve_layer(set, &set->layers.items[i], visit, context, &ranges);
		if (r < 0)
			return r;
	}
	for (const struct source *source = set->sources; source; source = source->hh.next)
		if (source->in_set && source->key.offset != CONTENT_LAYER)
			*array_push(ranges.items, ranges.count) =
				(struct content){ source->key.file, source->key.offset, source->length };
	merge_ranges(&ranges);
	*ret = (struct byte_ranges){ take(ranges.items), ranges.count };
	return 0;
}
