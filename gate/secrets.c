#include "gate/secrets.h"

#include <openssl/evp.h>

#include "lib/base/error.h"

#define BASIC "Basic "
/* A shorter value would turn up in answers by chance. */
#define SHORTEST_MASKED 6

int secrets_load(const json_t *setup, struct secrets *ret)
{
	const json_t *entry, *item;
	size_t i, j;

	*ret = (struct secrets){ 0 };
	json_array_foreach(json_object_get(setup, "headers"), i, item)
		strings_add(&ret->headers, json_string_value(item));

	json_array_foreach(json_object_get(setup, "secrets"), i, entry) {
		const char *name = json_get_string(entry, "name");
		const char *value = getenv(name);

		if (!value)
			return fail(-ENOENT, "the gate was not given the secret %s", name);
		json_array_foreach(json_object_get(entry, "hosts"), j, item) {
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

void secrets_free(struct secrets *secrets)
{
	for (size_t i = 0; i < secrets->count; i++) {
		free(secrets->items[i].placeholder);
		free(secrets->items[i].value);
	}
	free(secrets->items);
	strings_free(&secrets->headers);
}

static bool is_for(const struct secret *secret, const char *host, int port)
{
	return host_pattern_covers(&secret->host, host) && (!secret->host.port || secret->host.port == port);
}

bool secrets_cover(const struct secrets *secrets, const char *host, int port)
{
	for (size_t i = 0; i < secrets->count; i++) {
		if (is_for(&secrets->items[i], host, port))
			return true;
	}
	return false;
}

/* Only the first placeholder, so that a header cannot be blown up. Returns whether there was one. */
static bool replace(const struct secrets *secrets, const char *host, int port, const char *text,
		    struct buf *out)
{
	for (const struct secret *secret = secrets->items; secret < secrets->items + secrets->count;
	     secret++) {
		const char *found = is_for(secret, host, port) ? strstr(text, secret->placeholder) : NULL;

		if (found) {
			buf_printf(out, "%.*s%s%s", (int)(found - text), text, secret->value,
				   found + strlen(secret->placeholder));
			return true;
		}
	}
	return false;
}

void basic_encode(const char *login, struct buf *out)
{
	size_t length = strlen(login);

	buf_puts(out, BASIC);

	char *room = buf_reserve(out, length / 3 * 4 + 5);
	buf_resize(out, out->length +
				EVP_EncodeBlock((unsigned char *)room, (const unsigned char *)login, length));
}

/* A login has two halves, and either may be a secret. */
static bool replace_in_basic(const struct secrets *secrets, const char *host, int port, const char *encoded,
			     struct buf *out)
{
	auto_free char *login = xalloc(strlen(encoded) + 4);
	auto_buf struct buf once = { 0 };
	auto_buf struct buf twice = { 0 };

	if (EVP_DecodeBlock((unsigned char *)login, (const unsigned char *)encoded, strlen(encoded)) < 0 ||
	    !replace(secrets, host, port, login, &once))
		return false;
	basic_encode(replace(secrets, host, port, once.data, &twice) ? twice.data : once.data, out);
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

void secrets_fill_in(const struct secrets *secrets, const char *host, int port, const char *name,
		     const char *value, struct buf *out)
{
	bool is_basic = strncasecmp(value, BASIC, strlen(BASIC)) == 0;

	if (!carries_keys(secrets, name) ||
	    !(replace(secrets, host, port, value, out) ||
	      (is_basic && replace_in_basic(secrets, host, port, value + strlen(BASIC), out))))
		buf_puts(out, value);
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

void secrets_mask(const struct secrets *secrets, struct buf *tail, char *bytes, size_t length)
{
	size_t longest = 0;

	for (size_t i = 0; i < secrets->count; i++) {
		size_t size = strlen(secrets->items[i].value);

		if (size >= SHORTEST_MASKED)
			mask_value(secrets->items[i].value, tail, bytes, length);
		longest = size > longest ? size : longest;
	}

	size_t added = length < longest ? length : longest;
	buf_add(tail, bytes + length - added, added);
	if (tail->length > longest) {
		memmove(tail->data, tail->data + tail->length - longest, longest);
		buf_resize(tail, longest);
	}
}
