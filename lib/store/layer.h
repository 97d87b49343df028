/* A layer is a later version of a large file: a list of the ranges that were written, over the older content.
 * The written bytes lie in packs. This module keeps the tables `layers` and `extents` for content.c, and
 * holds the layers in use as flat maps, so that the length of a chain costs a read nothing. */
#pragma once

#include "lib/store/db.h"
#include "lib/store/extent_map.h"

/* What the tables hold of one layer, or a part of that. A later extent covers an earlier one. */
struct layer_rows {
	int64_t number;
	struct content below;
	/* Whether these only add to rows that are there, and how many of its extents come before them. */
	bool continues;
	int64_t first;
	struct extent *extents;
	size_t count;
};

void layer_rows_free(struct layer_rows *rows);
int layer_rows_get(struct store *store, int64_t number, struct layer_rows *ret);
int layer_rows_put(struct store *store, const struct layer_rows *rows);
int layer_rows_delete(struct store *store, int64_t number);
/* Lays @rows over @map, which so far shows the layer below them, or nothing if that is no layer. */
void layer_rows_apply(const struct layer_rows *rows, struct extent_map *map);

struct content_layer {
	int64_t number;
	struct extent_map map;
	/* Only the writer that made a layer adds to it, and only while it stays in memory. */
	bool writable;
	int64_t length;
	int64_t extent_count;
	/* Where its rows are among the store's unsaved ones, and the batch that they will be part of. */
	size_t unsaved_index;
	int64_t changed_in;
	UT_hash_handle hh;
};

/* The result is valid until the next call on @store. */
int layer_get(struct store *store, int64_t number, struct content_layer **ret);
int layer_create(struct store *store, const struct content *below, struct content_layer **ret);
/* Says that [start, end) now lies at @offset in @file. The rows are added to store->unsaved_layers. */
void layer_cover(struct store *store, struct content_layer *layer, int64_t start, int64_t end, int64_t file,
		 int64_t offset);
void layers_forget(struct store *store);

void layer_list_free(struct layer_list *list);
int layer_list_put(struct store *store, const struct layer_list *list);
