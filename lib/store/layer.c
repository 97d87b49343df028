#include "lib/store/layer.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"

/* Past either, the layers that were used longest ago leave memory. */
#define CACHED_LAYERS 1024
#define CACHED_EXTENTS 200000
/* These stay whatever their size, since comparing two versions reads them in turn. */
#define CACHED_LAYERS_AT_LEAST 8

void layer_rows_free(struct layer_rows *rows)
{
	free(take(rows->extents));
	rows->count = 0;
}

void layer_list_free(struct layer_list *list)
{
	while (list->count)
		layer_rows_free(&list->items[--list->count]);
	free(take(list->items));
}

/* A layer from format 1 has its bytes in a content file of its own number, each at its own offset. */
static void add_ranges(struct layer_rows *rows, const char *ranges, size_t length)
{
	uint64_t range[2];

	for (size_t at = 0; at + sizeof(range) <= length; at += sizeof(range)) {
		memcpy(range, ranges + at, sizeof(range));
		*array_push(rows->extents, rows->count) =
			(struct extent){ (int64_t)le64toh(range[0]), (int64_t)le64toh(range[1]), rows->number,
					 0, rows->number };
	}
}

static int add_extents(struct store *store, struct layer_rows *rows)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row,
			 "SELECT start, start + length, file, offset - start FROM extents WHERE layer = ? "
			 "ORDER BY number",
			 "i", rows->number);

	while (r >= 0 && (r = db_step(store, row)) > 0)
		*array_push(rows->extents, rows->count) =
			(struct extent){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
					 sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
					 rows->number };
	return r;
}

int layer_rows_get(struct store *store, int64_t number, struct layer_rows *ret)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row,
			 "SELECT below_file, below_offset, below_length, ranges FROM layers "
			 "WHERE file = ? AND below_file < file AND below_length >= 0",
			 "i", number);

	if (r == 0)
		r = db_step(store, row);
	if (r <= 0)
		return r ? r : fail(-EUCLEAN, "the session's store lacks the layer %" PRId64, number);

	struct layer_rows rows = { number, db_content(row, 0) };
	const char *ranges = sqlite3_column_blob(row, 3);
	add_ranges(&rows, ranges, sqlite3_column_bytes(row, 3));
	r = add_extents(store, &rows);
	if (r < 0)
		layer_rows_free(&rows);
	else
		*ret = rows;
	return r;
}

int layer_rows_put(struct store *store, const struct layer_rows *rows)
{
	int r = rows->continues
			? 0
			: db_run(store, "REPLACE INTO layers VALUES (?, ?, ?, ?, NULL)", "iiii", rows->number,
				 rows->below.file, rows->below.offset, rows->below.length);

	for (size_t i = 0; r == 0 && i < rows->count; i++) {
		const struct extent *extent = &rows->extents[i];

		r = db_run(store, "REPLACE INTO extents VALUES (?, ?, ?, ?, ?, ?)", "iiiiii", rows->number,
			   rows->first + (int64_t)i, extent->start, extent->end - extent->start, extent->file,
			   extent->file ? extent->start + extent->shift : 0);
	}
	return r;
}

int layer_list_put(struct store *store, const struct layer_list *list)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < list->count; i++)
		r = layer_rows_put(store, &list->items[i]);
	return r;
}

int layer_rows_delete(struct store *store, int64_t number)
{
	return db_run(store, "DELETE FROM layers WHERE file = ?", "i", number)
		       ?: db_run(store, "DELETE FROM extents WHERE layer = ?", "i", number);
}

void layer_rows_apply(const struct layer_rows *rows, struct extent_map *map)
{
	const struct content *below = &rows->below;

	/* No layer has the number -1, so none takes these bytes for its own. */
	if (below->offset != CONTENT_LAYER)
		extent_map_cover(map, (struct extent){ 0, below->length, below->file, below->offset, -1 });
	extent_map_cover(map, (struct extent){ below->length, INT64_MAX, .layer = -1 });
	for (size_t i = 0; i < rows->count; i++)
		extent_map_cover(map, rows->extents[i]);
}

static void uncache(struct store *store, struct content_layer *layer)
{
	HASH_DEL(store->layers, layer);
	extent_map_free(&layer->map);
	free(layer);
}

void layers_forget(struct store *store)
{
	while (store->layers)
		uncache(store, store->layers);
	layer_list_free(&store->unsaved_layers);
}

/* A batch is cut only once the one before it is committed. */
static bool is_saved(const struct store *store, const struct content_layer *layer)
{
	return !layer->writable || layer->changed_in < store->counters.batch;
}

static void trim_cache(struct store *store)
{
	struct content_layer *layer;
	struct content_layer *next;
	size_t extents = 0;

	for (layer = store->layers; layer; layer = layer->hh.next)
		extents += layer->map.count;
	HASH_ITER(hh, store->layers, layer, next) {
		const unsigned count = HASH_COUNT(store->layers);

		if (count <= CACHED_LAYERS_AT_LEAST || (count <= CACHED_LAYERS && extents <= CACHED_EXTENTS))
			break;
		if (is_saved(store, layer)) {
			extents -= layer->map.count;
			uncache(store, layer);
		}
	}
}

/* The table's order is that of use. */
static struct content_layer *cache_as_newest(struct store *store, struct content_layer *layer)
{
	HASH_ADD(hh, store->layers, number, sizeof(layer->number), layer);
	return layer;
}

/* One transaction, since pruning rewrites chains. */
static int read_chain(struct store *store, int64_t number, struct layer_list *chain)
{
	const bool own_transaction = !store->db || sqlite3_get_autocommit(store->db);
	struct content at = { number, CONTENT_LAYER };
	int r = own_transaction ? db_begin(store, false) : 0;

	while (r == 0 && at.offset == CONTENT_LAYER) {
		struct layer_rows *rows = array_push(chain->items, chain->count);

		r = layer_rows_get(store, at.file, rows);
		at = rows->below;
	}
	if (own_transaction)
		db_abort(store);
	return r;
}

int layer_get(struct store *store, int64_t number, struct content_layer **ret)
{
	auto_with(layer_list_free) struct layer_list chain = { 0 };
	struct content_layer *layer;

	HASH_FIND(hh, store->layers, &number, sizeof(number), layer);
	if (layer && layer->hh.next) {
		HASH_DEL(store->layers, layer);
		cache_as_newest(store, layer);
	}
	if (layer) {
		*ret = layer;
		return 0;
	}

	int r = read_chain(store, number, &chain);
	if (r < 0)
		return r;
	layer = xalloc(sizeof(*layer));
	layer->number = number;
	for (size_t i = chain.count; i-- > 0;)
		layer_rows_apply(&chain.items[i], &layer->map);
	trim_cache(store);
	*ret = cache_as_newest(store, layer);
	return 0;
}

static struct layer_rows *start_unsaved_rows(struct store *store, struct content_layer *layer)
{
	struct layer_list *unsaved = &store->unsaved_layers;
	struct layer_rows *rows = array_push(unsaved->items, unsaved->count);

	*rows = (struct layer_rows){ layer->number, .continues = true, .first = layer->extent_count };
	layer->unsaved_index = unsaved->count - 1;
	layer->changed_in = store->counters.batch + 1;
	return rows;
}

/* The new layer takes over the map of the one below, which only history needs from here on. */
int layer_create(struct store *store, const struct content *below, struct content_layer **ret)
{
	struct content_layer *layer = NULL;
	int r = below->offset == CONTENT_LAYER ? layer_get(store, below->file, &layer) : 0;

	if (r < 0)
		return r;
	if (layer) {
		HASH_DEL(store->layers, layer);
	} else {
		trim_cache(store);
		layer = xalloc(sizeof(*layer));
	}
	*layer = (struct content_layer){ store->counters.file++, layer->map, true, below->length };

	struct layer_rows *rows = start_unsaved_rows(store, layer);
	rows->below = *below;
	rows->continues = false;
	layer_rows_apply(rows, &layer->map);
	*ret = cache_as_newest(store, layer);
	return 0;
}

void layer_cover(struct store *store, struct content_layer *layer, int64_t start, int64_t end, int64_t file,
		 int64_t offset)
{
	const struct extent extent = { start, end, file, file ? offset - start : 0, layer->number };
	struct layer_rows *rows = layer->changed_in > store->counters.batch
					  ? &store->unsaved_layers.items[layer->unsaved_index]
					  : start_unsaved_rows(store, layer);

	extent_map_cover(&layer->map, extent);
	layer->length = MAX(layer->length, end);
	if (rows->count && extent_continues(&rows->extents[rows->count - 1], &extent)) {
		rows->extents[rows->count - 1].end = end;
		return;
	}
	*array_push(rows->extents, rows->count) = extent;
	layer->extent_count++;
}
