/* Jansson, with files of JSON and with strings from bytes that need not be UTF-8. */
#pragma once

#include <jansson.h>

#include "lib/base/strings.h"

#define auto_json auto_with(json_decrefp)
/* @array may be NULL, and is evaluated at each step. */
#define array_foreach(item, array)                                                                           \
	for (json_t * (item) = json_array_get(array, 0); (item); (item) = NULL)                              \
		for (size_t item##_at = 0; (item); (item) = json_array_get(array, ++item##_at))

/* For output: broken UTF-8 becomes U+FFFD. */
json_t *json_text(const char *bytes, size_t length);
/* Sets @key to @path as text and, if it is not UTF-8, "@key_base64" to its exact bytes. */
void json_set_path(json_t *object, const char *key, const char *path);

/* Between cowl's own programs: a string, or an array of byte values if @text is not UTF-8. */
json_t *json_exact(const char *text);
/* The reverse; NULL if @value is neither. The caller frees it. */
char *json_exact_value(const json_t *value);

/* The string under @key, or NULL. */
const char *json_get_string(const json_t *object, const char *key);
/* The integer under @key, or 0. */
int64_t json_get_integer(const json_t *object, const char *key);

bool json_array_has(const json_t *array, const json_t *value);

/* The content of one of cowl's own files; NULL if it is missing, damaged or larger than @limit. */
json_t *read_json(int dir_fd, const char *path, size_t limit);
/* write_file() with @value on one line. */
int write_json(int dir_fd, const char *path, const json_t *value, bool durable);

/* Prints @value on one line, in ASCII, so that no character in it can act on a terminal. */
void json_print_line(FILE *out, const json_t *value);

/* The same on standard output, and releases @value. */
void json_print_new(json_t *value);
