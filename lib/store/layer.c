#include "lib/store/layer.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/search.h"

#define LAYERS_KEPT 32

static void layer_free(struct content_layer *layer)
{
	free(layer->extents);
	free(layer);
}

static struct content_layer *find_cached(const struct store *store, int64_t file)
{
	struct content_layer *layer;

	HASH_FIND(hh, store->layers, &file, sizeof(file), layer);
	return layer;
}

static void trim_cache(struct store *store, unsigned keep, bool even_unsaved)
{
	struct content_layer *layer;
	struct content_layer *next;

	HASH_ITER(hh, store->layers, layer, next) {
		if (HASH_COUNT(store->layers) > keep &&
		    (even_unsaved || (!layer->dirty && !layer->rows_out))) {
			HASH_DEL(store->layers, layer);
			layer_free(layer);
		}
	}
}

void layers_forget(struct store *store)
{
	trim_cache(store, 0, true);
}

static int compare_with_end(const void *offset, const void *extent)
{
	return *(const int64_t *)offset >= ((const struct extent *)extent)->end;
}

static size_t first_ending_after(const struct content_layer *layer, int64_t offset)
{
	return search_place(&offset, layer->extents, layer->count, sizeof(*layer->extents), compare_with_end);
}

const struct extent *layer_find(const struct content_layer *layer, int64_t offset)
{
	size_t index = first_ending_after(layer, offset);

	return index < layer->count ? &layer->extents[index] : NULL;
}

static void splice_extents(struct content_layer *layer, size_t from, size_t to, const struct extent *with,
			   size_t count)
{
	size_t total = layer->count - (to - from) + count;

	if (total > layer->capacity || !layer->extents) {
		layer->capacity = total * 2;
		layer->extents = xresize(layer->extents, layer->capacity, sizeof(*with));
	}
	if (from + count != to)
		memmove(layer->extents + from + count, layer->extents + to,
			(layer->count - to) * sizeof(*with));
	if (count)
		memcpy(layer->extents + from, with, count * sizeof(*with));
	layer->count = total;
}

void layer_cover(struct content_layer *layer, int64_t start, int64_t end)
{
	/* Neighbours that only touch are included, so that the layer's own can merge. */
	size_t from = first_ending_after(layer, start - 1);
	size_t to = from;
	struct extent own = { start, end, layer->file, 0 };
	struct extent with[3];
	size_t count = 0;

	while (to < layer->count && layer->extents[to].start <= end)
		to++;

	struct extent first = from < to ? layer->extents[from] : own;
	struct extent last = from < to ? layer->extents[to - 1] : own;
	if (first.file == layer->file)
		own.start = MIN(first.start, start);
	else if (first.start < start)
		with[count++] = (struct extent){ first.start, start, first.file, first.shift };
	if (last.file == layer->file)
		own.end = MAX(last.end, end);
	with[count++] = own;
	if (last.file != layer->file && last.end > end)
		with[count++] = (struct extent){ end, last.end, last.file, last.shift };
	splice_extents(layer, from, to, with, count);
	layer->dirty = true;
}

/* Turns @layer, which so far shows @below or is empty, into the new and still empty layer @file over it. */
static void stack(struct content_layer *layer, int64_t file, const struct content *below)
{
	if (below->offset != CONTENT_LAYER) {
		const struct extent all = { 0, below->length, below->file, below->offset };

		splice_extents(layer, 0, layer->count, &all, below->length > 0);
	}
	while (layer->count && layer->extents[layer->count - 1].start >= below->length)
		layer->count--;
	if (layer->count)
		layer->extents[layer->count - 1].end =
			MIN(layer->extents[layer->count - 1].end, below->length);
	layer->file = file;
	layer->below = *below;
	layer->depth++;
}

static struct content_layer *clone_layer(const struct content_layer *source)
{
	struct content_layer *layer = xalloc(sizeof(*layer));

	if (source) {
		splice_extents(layer, 0, 0, source->extents, source->count);
		layer->depth = source->depth;
	}
	return layer;
}

static struct content_layer *add_to_cache(struct store *store, struct content_layer *layer)
{
	trim_cache(store, LAYERS_KEPT, false);
	HASH_ADD(hh, store->layers, file, sizeof(layer->file), layer);
	return layer;
}

static int read_row(struct store *store, int64_t file, struct layer_row *ret)
{
	auto_rows sqlite3_stmt *row = NULL;
	int r = db_query(store, &row,
			 "SELECT below_file, below_offset, below_length, ranges FROM layers "
			 "WHERE file = ? AND below_file < file",
			 "i", file);

	if (r == 0)
		r = db_step(store, row);
	if (r <= 0)
		return r ? r : fail(-EUCLEAN, "the session's store lacks the layer %" PRId64, file);
	ret->file = file;
	ret->below = (struct content){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
				       sqlite3_column_int64(row, 2) };
	buf_add(&ret->ranges, sqlite3_column_blob(row, 3), sqlite3_column_bytes(row, 3));
	return 0;
}

static void apply_row(struct content_layer *layer, const struct layer_row *row)
{
	uint64_t range[2];

	stack(layer, row->file, &row->below);
	for (size_t at = 0; at + sizeof(range) <= row->ranges.length; at += sizeof(range)) {
		memcpy(range, row->ranges.data + at, sizeof(range));
		if (le64toh(range[0]) < le64toh(range[1]) && le64toh(range[1]) <= INT64_MAX)
			layer_cover(layer, (int64_t)le64toh(range[0]), (int64_t)le64toh(range[1]));
	}
	layer->dirty = false;
}

int layer_get(struct store *store, int64_t file, struct content_layer **ret)
{
	auto_free struct layer_row *chain = NULL;
	struct content_layer *known;
	size_t count = 0;
	int r = 0;

	while (!(known = find_cached(store, file))) {
		struct layer_row *row = array_push(chain, count);

		r = read_row(store, file, row);
		if (r < 0 || row->below.offset != CONTENT_LAYER)
			break;
		file = row->below.file;
	}
	if (r == 0 && count)
		known = clone_layer(known);
	for (size_t i = count; i-- > 0;) {
		if (r == 0)
			apply_row(known, &chain[i]);
		buf_free(&chain[i].ranges);
	}
	if (r == 0)
		*ret = count ? add_to_cache(store, known) : known;
	return r;
}

int layer_create(struct store *store, int64_t file, const struct content *below, struct content_layer **ret)
{
	struct content_layer *lower = NULL;
	int r = below->offset == CONTENT_LAYER ? layer_get(store, below->file, &lower) : 0;
	if (r < 0)
		return r;

	struct content_layer *layer = clone_layer(lower);
	stack(layer, file, below);
	layer->dirty = true;
	*ret = add_to_cache(store, layer);
	return 0;
}

bool layer_take_row(struct store *store, struct layer_row *ret)
{
	struct content_layer *layer = store->layers;

	while (layer && !layer->dirty)
		layer = layer->hh.next;
	if (!layer)
		return false;
	*ret = (struct layer_row){ layer->file, layer->below };
	for (size_t i = 0; i < layer->count; i++) {
		const uint64_t range[] = { htole64(layer->extents[i].start), htole64(layer->extents[i].end) };

		if (layer->extents[i].file == layer->file)
			buf_add(&ret->ranges, range, sizeof(range));
	}
	layer->dirty = false;
	layer->rows_out++;
	return true;
}

int layer_put_row(struct store *store, const struct layer_row *row)
{
	auto_rows sqlite3_stmt *statement = NULL;
	int r = db_query(store, &statement, "REPLACE INTO layers VALUES (?, ?, ?, ?, ?)", "iiii", row->file,
			 row->below.file, row->below.offset, row->below.length);

	if (r < 0)
		return r;
	sqlite3_bind_blob64(statement, 5, buf_text(&row->ranges), row->ranges.length, SQLITE_STATIC);
	return db_step(store, statement);
}

void layer_row_done(struct store *store, struct layer_row *row)
{
	struct content_layer *layer = find_cached(store, row->file);

	if (layer && layer->rows_out)
		layer->rows_out--;
	buf_free(&row->ranges);
}
