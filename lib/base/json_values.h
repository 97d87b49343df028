/* JSON values that reports and messages share: lists of strings, and null for what is absent. */
#pragma once

#include "lib/base/json.h"

/* For output, as json_text() is. */
static inline json_t *json_text_or_null(const char *text)
{
	return text ? json_text(text, strlen(text)) : json_null();
}

static inline json_t *json_id_or_null(int64_t id)
{
	return id ? json_integer(id) : json_null();
}

/* An array of what @convert, such as json_exact(), makes of each string. */
static inline json_t *json_list(const struct strings *list, json_t *(*convert)(const char *text))
{
	json_t *array = json_array();

	strings_foreach(item, list)
		json_array_append_new(array, convert(*item));
	return array;
}
