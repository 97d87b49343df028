#include "lib/base/json.h"

#include "lib/base/base64.h"
#include "lib/base/escape.h"
#include "lib/base/io.h"

json_t *json_text(const char *bytes, size_t length)
{
	auto_buf struct buf text = { 0 };
	uint32_t code;

	if (utf8_valid(bytes, length))
		return json_stringn_nocheck(length ? bytes : "", length);
	for (size_t at = 0; at < length;) {
		size_t size = utf8_decode(bytes + at, length - at, &code);

		buf_add(&text, size ? bytes + at : "\xef\xbf\xbd", size ? size : 3);
		at += size ? size : 1;
	}
	return json_stringn_nocheck(text.data, text.length);
}

void json_set_path(json_t *object, const char *key, const char *path)
{
	size_t length = strlen(path);

	json_object_set_new(object, key, json_text(path, length));
	if (!utf8_valid(path, length)) {
		auto_free char *exact_key = xformat("%s_base64", key);
		auto_buf struct buf exact = { 0 };

		base64_encode(path, length, false, &exact);
		json_object_set_new(object, exact_key, json_string(buf_text(&exact)));
	}
}

json_t *json_exact(const char *text)
{
	if (utf8_valid(text, strlen(text)))
		return json_string_nocheck(text);

	json_t *bytes = json_array();
	for (; *text; text++)
		json_array_append_new(bytes, json_integer((unsigned char)*text));
	return bytes;
}

char *json_exact_value(const json_t *value)
{
	if (!json_is_array(value))
		return xstrdup_or_null(json_string_value(value));

	char *text = xalloc(json_array_size(value) + 1);
	for (size_t i = 0; i < json_array_size(value); i++)
		text[i] = (char)json_integer_value(json_array_get(value, i));
	return text;
}

const char *json_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool json_array_has(const json_t *array, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_equal(json_array_get(array, i), value))
			return true;
	return false;
}

json_t *read_json(int dir_fd, const char *path, size_t limit)
{
	auto_buf struct buf text = { 0 };

	return read_file(dir_fd, path, limit, &text) < 0 ? NULL
							 : json_loadb(buf_text(&text), text.length, 0, NULL);
}

int write_json(int dir_fd, const char *path, const json_t *value, bool durable)
{
	auto_free char *text = json_dumps(value, JSON_COMPACT);

	return text ? write_file(dir_fd, path, text, strlen(text), durable) : -ENOMEM;
}

void json_print_line(FILE *out, const json_t *value)
{
	json_dumpf(value, out, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	fputc('\n', out);
}

void json_print_new(json_t *value)
{
	json_print_line(stdout, value);
	json_decref(value);
}
