/* Tells which file names git refuses to check out, so that apply puts none of them into a commit. */
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/escape.h"
#include "tools/git/tree.h"

/* HFS+ skips these. */
static bool is_ignorable(uint32_t code)
{
	return (code >= 0x200c && code <= 0x200f) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x206a && code <= 0x206f) || code == 0xfeff;
}

/* NTFS also ends a name at a colon, and drops the dots and spaces at its end. */
static char *as_others_read_it(const char *name)
{
	struct buf out = { 0 };

	for (size_t at = 0, length = strcspn(name, ":"); at < length;) {
		uint32_t code = 0;
		size_t step = utf8_decode(name + at, length - at, &code) ?: 1;

		if (!is_ignorable(code))
			buf_add(&out, name + at, step);
		at += step;
	}
	while (out.length && strchr(". ", out.data[out.length - 1]))
		buf_resize(&out, out.length - 1);
	return buf_take(&out);
}

bool git_allows_path(const char *path, uint32_t mode)
{
	auto_strings struct strings names = { 0 };

	strings_split(&names, path, "/\\");
	strings_foreach(name, &names) {
		auto_free char *read = as_others_read_it(*name);
		bool is_modules =
			strcasecmp(read, ".gitmodules") == 0 || strncasecmp(read, "gitmod~", 7) == 0;

		if (strcasecmp(read, ".git") == 0 || strcasecmp(read, "git~1") == 0 ||
		    (is_modules && (name[1] || S_ISLNK(mode))))
			return false;
	}
	return true;
}
