/* Binary search that also gives the place where a missing item would stand, which bsearch() does not. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Orders int64_t, or structs that start with one. */
static inline int compare_numbers(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The index of the first element that is not before @key, or @count. The arguments are those of bsearch(). */
static inline size_t search_place(const void *key, const void *array, size_t count, size_t size,
				  int (*compare)(const void *key, const void *element))
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare(key, (const char *)array + middle * size) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
