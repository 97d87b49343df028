/* Finds a work tree's git directory. It is apart from committed.c so that finding a project needs no zlib. */
#include <limits.h>

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/committed.h"

char *git_read_line(const char *folder, const char *name)
{
	auto_free char *path = path_join(folder, name);
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, path, PATH_MAX, &text) < 0)
		return NULL;
	return xstrndup(buf_text(&text), strcspn(buf_text(&text), "\r\n"));
}

char *git_dir_of(const char *folder)
{
	auto_free char *dot_git = path_join(folder, ".git");
	struct stat st;

	if (stat(dot_git, &st) < 0)
		return NULL;
	if (S_ISDIR(st.st_mode))
		return take(dot_git);

	auto_free char *pointer = git_read_line(folder, ".git");
	const char *target = after_prefix(pointer ?: "", "gitdir: ");
	return target ? path_absolute(folder, target) : NULL;
}

char *git_common_dir_of(const char *git_dir)
{
	auto_free char *pointer = git_read_line(git_dir, "commondir");

	return path_absolute(git_dir, pointer ?: ".");
}
