/* A hash table on an int64_t inside each item, for which an item pays one pointer. Keys may repeat. */
#pragma once

#include "lib/base/alloc.h"

struct index {
	size_t key_at;
	size_t next_at;
	void **buckets;
	size_t size;
	size_t count;
};

#define INDEX_OF(type, key, next) ((struct index){ offsetof(type, key), offsetof(type, next) })

/* An item's key must not change while it is in the index. */
void index_add(struct index *index, void *item);
void index_remove(struct index *index, void *item);
/* The first item with @key, or the next one after @previous. */
void *index_find(const struct index *index, int64_t key, void *previous);
/* The first item of a bucket, for a walk that may be put off and taken up again. Numbers wrap around. */
void *index_bucket(const struct index *index, size_t number);
void index_free(struct index *index);
