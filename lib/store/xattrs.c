#include "lib/store/xattrs.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/net/url_path.h"
#include "lib/store/content.h"

char *xattr_encode(const void *bytes, size_t length)
{
	const unsigned char *all = bytes;
	struct buf text = { 0 };

	for (size_t i = 0; i < length; i++)
		buf_printf(&text, all[i] < ' ' || all[i] > '~' || all[i] == '%' ? "%%%02X" : "%c", all[i]);
	return buf_take(&text);
}

void xattr_decode(const char *text, struct buf *out)
{
	url_decode_into(text, strlen(text), out);
}

/* The calls take no O_PATH descriptor, and really opening a file would disturb its other users. */
static char *path_through(int fd)
{
	return xformat("/proc/self/fd/%d", fd);
}

json_t *xattrs_on_host(const char *path)
{
	auto_close int fd = path ? open_without_links(path, O_PATH) : -ENOENT;
	auto_free char *through = path_through(fd);
	json_t *set = json_object();

	if (!set)
		out_of_memory();
	if (fd < 0 || listxattr(through, NULL, 0) <= 0)
		return set;

	auto_free char *names = xalloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
	char *value = names + XATTR_LIST_MAX;
	const ssize_t length = listxattr(through, names, XATTR_LIST_MAX);
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		const char *name = names + at;
		ssize_t size = after_prefix(name, XATTR_NAMESPACE)
				       ? getxattr(through, name, value, XATTR_SIZE_MAX)
				       : -1;

		if (size < 0)
			continue;

		auto_free char *key = xattr_encode(name, strlen(name));
		auto_free char *text = xattr_encode(value, size);
		json_object_set_new(set, key, json_string(text));
	}
	return set;
}

/* An import can hold anything, and must not get an access list or a capability onto the host. */
static bool are_sound(const json_t *changes)
{
	const char *key;
	const json_t *value;

	json_object_foreach((json_t *)changes, key, value)
		if (!after_prefix(key, XATTR_NAMESPACE) || (!json_is_string(value) && !json_is_null(value)))
			return false;
	return json_is_object(changes);
}

int xattrs_read(struct store *store, const struct record *record, json_t **ret)
{
	const int64_t length = record->xattrs.length;

	if (length <= 0 || length > CONTENT_SMALL) {
		*ret = json_object();
		return 0;
	}

	auto_free char *text = xalloc(length);
	int r = content_read(store, &record->xattrs, text, length, 0);
	if (r < 0)
		return r;

	auto_json json_t *changes = json_loadb(text, length, 0, NULL);
	if (!are_sound(changes))
		return fail(-EUCLEAN, "the session '%s' holds damaged extended attributes",
			    store->session->name);
	*ret = take(changes);
	return 0;
}

int xattrs_store(struct store *store, const json_t *changes, struct content *ret)
{
	auto_free char *text = json_object_size(changes) ? json_dumps(changes, JSON_COMPACT) : xstrdup("");

	if (!text || strlen(text) > CONTENT_SMALL)
		return -ENOSPC;
	return content_add_bytes(store, text, (int64_t)strlen(text), ret);
}

void xattrs_overlay(json_t *set, const json_t *changes)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)changes, key, value) {
		if (json_is_null(value))
			json_object_del(set, key);
		else
			json_object_set(set, key, value);
	}
}

json_t *xattrs_between(const json_t *from, const json_t *to)
{
	json_t *changes = json_object();
	const char *key;
	json_t *value;

	if (!changes)
		out_of_memory();
	json_object_foreach((json_t *)from, key, value)
		if (!json_object_get(to, key))
			json_object_set_new(changes, key, json_null());
	json_object_foreach((json_t *)to, key, value)
		if (!json_equal(value, json_object_get(from, key)))
			json_object_set(changes, key, value);
	return changes;
}

static int shown_over(struct store *store, const struct record *record, json_t *host, json_t **ret)
{
	auto_json json_t *changes = NULL;
	int r = xattrs_read(store, record, &changes);

	if (r < 0)
		return r;
	*ret = json_copy(host);
	xattrs_overlay(*ret, changes);
	return 0;
}

int xattrs_pending(struct store *store, const struct record *record, const char *path, json_t **ret)
{
	auto_json json_t *host = xattrs_on_host(record->xattrs.length ? path : NULL);
	auto_json json_t *shown = NULL;
	int r = shown_over(store, record, host, &shown);

	if (r == 0)
		*ret = xattrs_between(host, shown);
	return r;
}

int xattrs_same(struct store *store, const struct record *a, const struct record *b, const char *path)
{
	if (content_equal(&a->xattrs, &b->xattrs))
		return 1;

	auto_json json_t *host = xattrs_on_host(path);
	auto_json json_t *first = NULL;
	auto_json json_t *second = NULL;
	int r = shown_over(store, a, host, &first) ?: shown_over(store, b, host, &second);
	return r < 0 ? r : json_equal(first, second);
}

int xattrs_apply(const json_t *changes, const char *path)
{
	auto_close int fd = open_without_links(path, O_PATH);
	auto_free char *through = path_through(fd);
	const char *key;
	const json_t *value;

	if (fd < 0)
		return fd;
	json_object_foreach((json_t *)changes, key, value) {
		auto_buf struct buf name = { 0 };
		auto_buf struct buf bytes = { 0 };

		xattr_decode(key, &name);
		xattr_decode(json_string_value(value) ?: "", &bytes);
		if (json_is_null(value)
			    ? removexattr(through, buf_text(&name)) < 0 && errno != ENODATA
			    : setxattr(through, buf_text(&name), buf_text(&bytes), bytes.length, 0) < 0)
			return last_error();
	}
	return 0;
}
