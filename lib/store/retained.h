/* Works out which stored bytes a set of versions needs. Pruning frees all others, and export writes only
 * these. */
#pragma once

#include "lib/store/layer.h"

struct retained;

#define auto_retained auto_with(retained_free)

/* Starts an empty set, and reads the store's layers. */
int retained_open(struct store *store, struct retained **ret);
void retained_free(struct retained **set);
void retained_clear(struct retained *set);

/* Roughly how many more bytes the set would need with @content. It is 0 only if it needs none. */
int64_t retained_cost(struct retained *set, const struct content *content);
void retained_add(struct retained *set, const struct content *content);

/* Gets a layer of the set as it is without those outside it, and whether the store has it differently. For a
 * layer outside the set, @rows is NULL. */
typedef int layer_visitor(int64_t number, const struct layer_rows *rows, bool changed, void *context);

struct byte_ranges {
	/* Sorted by file and offset, and apart. An empty one stands for a file that is needed for its room.
	 */
	struct content *items;
	size_t count;
};

void byte_ranges_free(struct byte_ranges *ranges);
/* Visits every layer, newest first, and gives the bytes that the set needs. */
int retained_resolve(struct retained *set, layer_visitor *visit, void *context, struct byte_ranges *ret);
