#include "gate/parse/token_request.h"

#include <ctype.h>

#include "lib/net/url_path.h"

json_t *token_request_parse(const struct buf *body, bool is_form)
{
	auto_json json_t *fields =
		is_form ? json_object()
			: json_loadb(buf_text(body), body->length, JSON_REJECT_DUPLICATES, NULL);
	auto_strings struct strings pairs = { 0 };

	if (is_form)
		strings_split(&pairs, buf_text(body), "&");
	strings_foreach(pair, &pairs) {
		for (char *plus = *pair; (plus = strchr(plus, '+'));)
			*plus = ' ';

		const char *value = strchrnul(*pair, '=');
		auto_free char *name = url_decode(*pair, value - *pair);
		auto_free char *text = url_decode(value + !!*value, strlen(value + !!*value));
		if (json_object_get(fields, name) || json_object_set_new(fields, name, json_string(text)) < 0)
			return NULL;
	}
	return json_is_object(fields) ? take(fields) : NULL;
}

static void add_escaped(struct buf *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(out, (*at < 0x80 && isalnum(*at)) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

void token_request_write(json_t *fields, bool is_form, struct buf *out)
{
	const char *name, *separator = "";
	json_t *value;

	if (!is_form) {
		auto_free char *text = json_dumps(fields, JSON_COMPACT);

		buf_puts(out, text ?: "");
		return;
	}
	json_object_foreach(fields, name, value) {
		buf_puts(out, separator);
		add_escaped(out, name);
		buf_putc(out, '=');
		add_escaped(out, json_string_value(value) ?: "");
		separator = "&";
	}
}
