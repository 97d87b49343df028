#include "lib/base/path.h"

#include <limits.h>
#include <sys/param.h>

#include "lib/base/buf.h"
#include "lib/base/strings.h"

char *path_join(const char *folder, const char *name)
{
	size_t length = strlen(folder);
	char *path = xresize(NULL, length + strlen(name) + 2, 1);
	char *end = stpcpy(path, folder);

	if (*name && length && end[-1] != '/')
		*end++ = '/';
	stpcpy(end, name);
	return path;
}

const char *path_below(const char *path, const char *folder)
{
	const char *rest = after_prefix(path, folder);

	if (!rest || !*rest || streq(folder, "/"))
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return xstrdup("");
	return xstrndup(path, slash == path ? 1 : slash - path);
}

char *path_absolute(const char *folder, const char *path)
{
	auto_strings struct strings parts = { 0 };
	struct buf out = { 0 };

	if (*path != '/')
		strings_split(&parts, folder, "/");
	strings_split(&parts, path, "/");
	strings_foreach(part, &parts) {
		if (streq(*part, "..")) {
			if (out.length)
				buf_resize(&out, strrchr(out.data, '/') - out.data);
		} else if (!streq(*part, ".")) {
			buf_putc(&out, '/');
			buf_puts(&out, *part);
		}
	}
	if (!out.length)
		buf_putc(&out, '/');
	return buf_take(&out);
}

bool path_has_part(const char *path, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = path; (at = strstr(at, name)); at++)
		if ((at == path || at[-1] == '/') && (at[length] == '/' || !at[length]))
			return true;
	return false;
}

static int rank(unsigned char byte)
{
	return byte == '/' ? 1 : byte * 2;
}

int path_compare(const char *a, const char *b)
{
	/* Paths that are compared mostly share a long beginning. */
	for (size_t left = MIN(strlen(a), strlen(b)); left >= 8 && memcmp(a, b, 8) == 0; left -= 8)
		a += 8, b += 8;
	while (*a && *a == *b)
		a++, b++;
	return rank(*a) - rank(*b);
}

bool name_is_valid(const char *name)
{
	return *name && !streq(name, ".") && !streq(name, "..") && !strchr(name, '/') &&
	       strlen(name) <= NAME_MAX;
}
