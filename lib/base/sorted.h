/* Sorts arrays, and searches those of strings or of structs whose first member is a string. An empty array
 * may be NULL, which qsort() and bsearch() do not allow. */
#pragma once

#include "lib/base/path.h"

static inline int order_by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static inline int order_by_path(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

/* The element that has @key in an array in the order of strcmp(), or NULL. */
#define find_by_text(array, count, key) find_in_order(array, count, key, order_by_text)
/* For structs that start with a member "path", in the order of path_compare(). */
#define find_by_path(array, count, key) find_in_order(path_first(array), count, key, order_by_path)
#define sort_by_path(array, count) sort_in_order(path_first(array), count, order_by_path)

#define sort_in_order(array, count, order) ((count) ? qsort(array, count, sizeof(*(array)), order) : (void)0)
#define find_in_order(array, count, key, order)                                                              \
	((count) ? bsearch(&(const char *){ key }, array, count, sizeof(*(array)), order) : NULL)
#define path_first(array)                                                                                    \
	({                                                                                                   \
		_Static_assert(offsetof(__typeof__(*(array)), path) == 0, "path must be the first member");  \
		(array);                                                                                     \
	})
