/* A list of owned strings. Start it as { 0 }; once anything was added, NULL follows the last, as in argv. */
#pragma once

#include "lib/base/alloc.h"

struct strings {
	char **items;
	size_t count;
	size_t capacity;
};

#define auto_strings auto_with(strings_free)
#define strings_foreach(item, list) for (char **(item) = (list)->items; (item) && *(item); (item)++)

void strings_free(struct strings *list);
/* Adds a copy of @text. */
void strings_add(struct strings *list, const char *text);
/* Adds @text itself, which the list now owns. */
void strings_push(struct strings *list, char *text);
bool strings_has(const struct strings *list, const char *text);
/* Whether the plain @array of strings has @text. */
#define is_among(text, array) (index_among(text, array, countof(array)) < countof(array))
/* The index of @text among the first @count of @array, or @count. */
size_t index_among(const char *text, const char *const *array, size_t count);
/* Removes @text if the list has it, and else adds a copy. */
void strings_toggle(struct strings *list, const char *text);
/* Sorts by bytes and drops repeats. */
void strings_sort_unique(struct strings *list);
/* Adds each non-empty piece of @text between @separators. */
void strings_split(struct strings *list, const char *text, const char *separators);
