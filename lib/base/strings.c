#include "lib/base/strings.h"

#include "lib/base/sorted.h"

void strings_free(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){ 0 };
}

void strings_push(struct strings *list, char *text)
{
	if (list->count + 2 > list->capacity) {
		list->capacity = list->capacity * 2 + 8;
		list->items = xresize(list->items, list->capacity, sizeof(char *));
	}
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
	strings_push(list, xstrdup(text));
}

size_t index_among(const char *text, const char *const *array, size_t count)
{
	size_t i = 0;

	while (i < count && !streq(array[i], text))
		i++;
	return i;
}

bool strings_has(const struct strings *list, const char *text)
{
	return index_among(text, (const char *const *)list->items, list->count) < list->count;
}

void strings_sort_unique(struct strings *list)
{
	size_t kept = 1;

	if (list->count == 0)
		return;
	qsort(list->items, list->count, sizeof(char *), order_by_text);
	for (size_t i = 1; i < list->count; i++) {
		if (streq(list->items[kept - 1], list->items[i]))
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
	list->items[kept] = NULL;
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		strings_push(list, xstrndup(text, length));
		text += length;
	}
}

void strings_toggle(struct strings *list, const char *text)
{
	strings_foreach(item, list)
		if (streq(*item, text)) {
			free(*item);
			memmove(item, item + 1, (list->items + list->count-- - item) * sizeof(*item));
			return;
		}
	strings_add(list, text);
}
