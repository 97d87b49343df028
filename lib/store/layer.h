/* A later version of a large file is a layer: a sparse content file with only the bytes that changed, each at
 * its own offset, over the older content. In memory a chain of layers is flat, so depth costs a read nothing.
 */
#pragma once

#include "lib/store/db.h"

/* Bytes [start, end) of the file lie in the content file @file, from offset start + @shift. */
struct extent {
	int64_t start;
	int64_t end;
	int64_t file;
	int64_t shift;
};

struct content_layer {
	int64_t file;
	struct content below;
	/* How many layers there are, down to plain content. */
	int64_t depth;
	/* Sorted and apart. What they leave out is zeros. */
	struct extent *extents;
	size_t count;
	size_t capacity;
	/* Changed since layer_take_row(), and the rows taken that are not committed yet. */
	bool dirty;
	unsigned rows_out;
	UT_hash_handle hh;
};

/* What the table `layers` holds of one. */
struct layer_row {
	int64_t file;
	struct content below;
	struct buf ranges;
};

/* The result is valid until the next call on @store. */
int layer_get(struct store *store, int64_t file, struct content_layer **ret);
int layer_create(struct store *store, int64_t file, const struct content *below, struct content_layer **ret);
/* Says that [start, end) now lies in the layer's own file. */
void layer_cover(struct content_layer *layer, int64_t start, int64_t end);
/* The first extent that ends after @offset, or NULL. */
const struct extent *layer_find(const struct content_layer *layer, int64_t offset);

/* Gives the row of one layer that has changed, if there is any. Once it is committed, or given up, pass it to
 * layer_row_done(), which also frees it. */
bool layer_take_row(struct store *store, struct layer_row *ret);
int layer_put_row(struct store *store, const struct layer_row *row);
void layer_row_done(struct store *store, struct layer_row *row);
void layers_forget(struct store *store);
