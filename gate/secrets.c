#include "gate/secrets.h"

#include "lib/base/base64.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/policy/tokens.h"

#define BASIC "Basic "
#define BEARER "Bearer "
/* A shorter value would turn up in answers by chance. */
#define SHORTEST_MASKED 6
#define LARGEST_SETTINGS (16UL * 1024 * 1024)

/* Where a model's host may look for a key, besides the headers of the profile. */
static const char *const key_fields[] = { "x-api-key", "api-key", "x-goog-api-key", "x-auth-token" };
static const char *const key_parameters[] = { "key",          "api_key",     "api-key",     "apikey",
					      "access_token", "oauth_token", "bearer_token" };

int secrets_load(const json_t *setup, struct secrets *ret)
{
	*ret = (struct secrets){ 0 };
	array_foreach(item, json_object_get(setup, "headers"))
		strings_add(&ret->headers, json_string_value(item));

	array_foreach(item, json_object_get(setup, "passed_keys"))
		strings_add(&ret->passed_keys, json_string_value(item));
	array_foreach(item, json_object_get(setup, "model_hosts"))
		if (host_pattern_parse(json_string_value(item),
				       array_push(ret->model_hosts, ret->model_host_count)) < 0)
			return -EINVAL;

	array_foreach(entry, json_object_get(setup, "secrets")) {
		const char *name = json_get_string(entry, "name");
		const char *value = getenv(name);

		if (!value)
			return fail(-ENOENT, "the gate was not given the secret %s", name);
		array_foreach(item, json_object_get(entry, "hosts")) {
			struct secret *secret = array_push(ret->items, ret->count);
			int r = host_pattern_parse(json_string_value(item), &secret->host);

			secret->placeholder = xstrdup(json_get_string(entry, "placeholder"));
			secret->value = xstrdup(value);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

static bool covers(const struct host_pattern *pattern, const char *host, int port)
{
	return host_pattern_covers(pattern, host) && (!pattern->port || pattern->port == port);
}

bool secrets_guard(const struct secrets *secrets, const char *host, int port)
{
	for (size_t i = 0; i < secrets->model_host_count; i++)
		if (covers(&secrets->model_hosts[i], host, port))
			return true;
	return false;
}

bool secrets_cover(const struct secrets *secrets, const char *host, int port)
{
	for (size_t i = 0; i < secrets->count; i++)
		if (covers(&secrets->items[i].host, host, port))
			return true;
	return secrets_guard(secrets, host, port);
}

bool secrets_have_model_key(const struct secrets *secrets)
{
	for (const struct secret *secret = secrets->items; secret && secret < secrets->items + secrets->count;
	     secret++)
		if (!secret->fetch && secrets_guard(secrets, secret->host.name, secret->host.port))
			return true;
	strings_foreach(key, &secrets->passed_keys)
		if (after_prefix(*key, "sk-") || after_prefix(*key, "AIza"))
			return true;
	return false;
}

void secrets_learn_keys(const json_t *setup, struct secrets *secrets)
{
	array_foreach(item, json_object_get(setup, "settings")) {
		auto_free char *path = json_exact_value(item);
		auto_tokens struct tokens tokens = { 0 };
		auto_buf struct buf text = { 0 };

		read_file(AT_FDCWD, path, LARGEST_SETTINGS, &text);
		tokens_find(path, buf_text(&text), text.length, &tokens);
		for (size_t at = 0; at < tokens.count; at++)
			strings_push(&secrets->passed_keys,
				     xstrndup(text.data + tokens.items[at].start,
					      tokens.items[at].end - tokens.items[at].start));
	}
}

static const char *without_scheme(const char *value)
{
	return strncasecmp(value, BEARER, strlen(BEARER)) == 0 ? value + strlen(BEARER) : value;
}

/* Only the first placeholder, so that a header cannot be blown up. Returns whether there was one. */
static bool replace(const struct secrets *secrets, const char *host, int port, const char *text,
		    struct buf *out)
{
	for (struct secret *secret = secrets->items; secret && secret < secrets->items + secrets->count;
	     secret++) {
		const char *found =
			covers(&secret->host, host, port) ? strstr(text, secret->placeholder) : NULL;

		if (!found)
			continue;
		if (!secret->fetch) {
			buf_printf(out, "%.*s%s%s", (int)(found - text), text, secret->value,
				   found + strlen(secret->placeholder));
			return true;
		}
		free(secret->value);
		secret->value = secret->fetch(secret->login, secret->token_name);
		buf_printf(out, "%.*s%s", (int)(without_scheme(text) - text), text,
			   secret->value ?: secret->placeholder);
		return true;
	}
	return false;
}

/* A login has two halves, and either may be a secret. */
static bool replace_in_basic(const struct secrets *secrets, const char *host, int port, const char *encoded,
			     struct buf *out)
{
	auto_buf struct buf login = { 0 };
	auto_buf struct buf once = { 0 };
	auto_buf struct buf twice = { 0 };

	base64_decode(encoded, &login);
	if (!replace(secrets, host, port, buf_text(&login), &once))
		return false;

	auto_free char *value =
		basic_authorization(replace(secrets, host, port, once.data, &twice) ? twice.data : once.data);
	buf_puts(out, value);
	return true;
}

static bool carries_keys(const struct secrets *secrets, const char *name)
{
	strings_foreach(header, &secrets->headers) {
		if (strcasecmp(*header, name) == 0)
			return true;
	}
	return strcasecmp(name, "Authorization") == 0;
}

/* A login's placeholder must not shield what precedes it, so it counts only where the whole word is replaced.
 */
static bool is_own(const struct secrets *secrets, const char *value, bool is_filled_in)
{
	const char *word = without_scheme(value);

	for (const struct secret *secret = secrets->items; secret && secret < secrets->items + secrets->count;
	     secret++)
		if (secret->fetch ? is_filled_in && has_suffix(word, secret->placeholder)
				  : streq(word, secret->placeholder))
			return true;
	return !*word || strcasecmp(word, "Bearer") == 0 || strings_has(&secrets->passed_keys, word);
}

static bool is_foreign(const struct secrets *secrets, const struct http_field *field)
{
	bool is_filled_in = carries_keys(secrets, field->name);
	bool holds_key = is_filled_in;

	for (size_t i = 0; i < countof(key_fields); i++)
		holds_key |= strcasecmp(field->name, key_fields[i]) == 0;
	if (holds_key)
		return !is_own(secrets, field->value, is_filled_in);
	if (strcasecmp(field->name, "Cookie") == 0)
		return strcasestr(field->value, "session");
	/* Browsers cannot give a WebSocket a header, so servers take a key here. */
	return strcasecmp(field->name, "Sec-WebSocket-Protocol") == 0 && strcasestr(field->value, "key");
}

bool secrets_find_foreign(const struct secrets *secrets, const struct http_head *head, const char *resource)
{
	for (size_t i = 0; i < head->count; i++)
		if (is_foreign(secrets, &head->fields[i]))
			return true;
	/* No placeholder is filled in there, so even the session's own would be of no use. */
	for (size_t i = 0; i < countof(key_parameters); i++) {
		auto_free char *value = http_query_value(resource, key_parameters[i]);

		if (value)
			return true;
	}
	return false;
}

/* Any cookie may be a login, except those by which Cloudflare tells a client from a robot. */
static void write_harmless_cookies(const char *value, struct buf *out)
{
	auto_strings struct strings cookies = { 0 };
	size_t start = out->length;

	strings_split(&cookies, value, ";, ");
	strings_foreach(cookie, &cookies)
		if (after_prefix(*cookie + strspn(*cookie, "_"), "cf"))
			buf_printf(out, "%s%s", out->length == start ? "Cookie: " : "; ", *cookie);
	if (out->length != start)
		buf_puts(out, "\r\n");
}

void secrets_write_field(const struct secrets *secrets, const char *host, int port,
			 const struct http_field *field, struct buf *out)
{
	const char *value = field->value;
	bool is_basic = strncasecmp(value, BASIC, strlen(BASIC)) == 0;

	if (strcasecmp(field->name, "Cookie") == 0 && secrets_guard(secrets, host, port)) {
		write_harmless_cookies(value, out);
		return;
	}
	buf_printf(out, "%s: ", field->name);
	if (!carries_keys(secrets, field->name) ||
	    !(replace(secrets, host, port, value, out) ||
	      (is_basic && replace_in_basic(secrets, host, port, value + strlen(BASIC), out))))
		buf_puts(out, value);
	buf_puts(out, "\r\n");
}

void secrets_list_values(const struct secrets *secrets, const char *host, int port, struct strings *out)
{
	for (const struct secret *secret = secrets->items; secret && secret < secrets->items + secrets->count;
	     secret++)
		if (secret->value && covers(&secret->host, host, port) && !strings_has(out, secret->value))
			strings_add(out, secret->value);
}

static void mask_value(const char *value, const struct buf *tail, char *bytes, size_t length)
{
	size_t size = strlen(value);

	for (size_t gone = 1; gone < size && gone <= tail->length; gone++) {
		if (size - gone <= length && memcmp(tail->data + tail->length - gone, value, gone) == 0 &&
		    memcmp(bytes, value + gone, size - gone) == 0)
			memset(bytes, '*', size - gone);
	}
	for (char *at = bytes; (at = memmem(at, bytes + length - at, value, size)); at += size)
		memset(at, '*', size);
}

void secrets_mask(const struct strings *values, struct buf *tail, char *bytes, size_t length)
{
	size_t longest = 0;

	if (!values->count)
		return;
	strings_foreach(value, values) {
		size_t size = strlen(*value);

		if (size >= SHORTEST_MASKED)
			mask_value(*value, tail, bytes, length);
		longest = size > longest ? size : longest;
	}

	size_t added = length < longest ? length : longest;
	buf_add(tail, bytes + length - added, added);
	if (tail->length > longest) {
		memmove(tail->data, tail->data + tail->length - longest, longest);
		buf_resize(tail, longest);
	}
}
