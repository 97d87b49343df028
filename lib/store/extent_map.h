/* Says, for every offset of a file, where its byte is stored. layer.c lays layers over each other in such a
 * map. Looking up and covering both take logarithmic time, however scattered the writes were. */
#pragma once

#include "lib/store/record.h"

/* Bytes [start, end) lie in the content file @file from offset start + @shift, or with file 0 are zeros. */
struct extent {
	int64_t start;
	int64_t end;
	int64_t file;
	int64_t shift;
	/* The layer that put them there; 0 for what nothing has covered. */
	int64_t layer;
};

/* Start it as { 0 }, which is all zeros. */
struct extent_map {
	void *root;
	size_t count;
	struct extent *latest;
};

void extent_map_free(struct extent_map *map);
/* @offset is from 0 to INT64_MAX - 1. */
struct extent extent_map_at(struct extent_map *map, int64_t offset);
void extent_map_cover(struct extent_map *map, struct extent extent);
/* Whether @next starts where @first ends, in the file and in the store. */
bool extent_continues(const struct extent *first, const struct extent *next);
