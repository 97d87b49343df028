#include "fs/tree/index.h"

static int64_t key_of(const struct index *index, const void *item)
{
	return *(const int64_t *)((const char *)item + index->key_at);
}

static void **next_of(const struct index *index, void *item)
{
	return (void **)((char *)item + index->next_at);
}

static void **bucket_for(const struct index *index, int64_t key)
{
	return &index->buckets[((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (index->size - 1)];
}

static void insert(struct index *index, void *item)
{
	void **bucket = bucket_for(index, key_of(index, item));

	*next_of(index, item) = *bucket;
	*bucket = item;
}

static void resize(struct index *index, size_t size)
{
	auto_free void **old = index->buckets;
	size_t old_size = index->size;

	index->buckets = xalloc(size * sizeof(void *));
	index->size = size;
	for (size_t i = 0; i < old_size; i++) {
		for (void *item = old[i], *next; item; item = next) {
			next = *next_of(index, item);
			insert(index, item);
		}
	}
}

void index_add(struct index *index, void *item)
{
	if (++index->count > index->size)
		resize(index, index->size ? index->size * 2 : 64);
	insert(index, item);
}

void index_remove(struct index *index, void *item)
{
	void **at = bucket_for(index, key_of(index, item));

	while (*at != item)
		at = next_of(index, *at);
	*at = *next_of(index, item);
	if (--index->count < index->size / 8 && index->size > 64)
		resize(index, index->size / 2);
}

void *index_find(const struct index *index, int64_t key, void *previous)
{
	if (!index->count)
		return NULL;

	void *item = previous ? *next_of(index, previous) : *bucket_for(index, key);
	while (item && key_of(index, item) != key)
		item = *next_of(index, item);
	return item;
}

void *index_bucket(const struct index *index, size_t number)
{
	return index->size ? index->buckets[number & (index->size - 1)] : NULL;
}

void index_free(struct index *index)
{
	free(take(index->buckets));
	index->size = index->count = 0;
}
