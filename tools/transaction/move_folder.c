/* Moves a folder entry by entry. An overlay file system, such as a container's root, refuses to rename a
 * folder of its lower layers. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/transaction/staged_files.h"

static int move_entry(int from_fd, const char *from, int to_fd, const char *to, const char *name)
{
	int r = or_errno(renameat2(from_fd, name, to_fd, name, RENAME_NOREPLACE));
	auto_free char *source = path_join(from, name);
	auto_free char *target = path_join(to, name);
	struct stat st;

	if (r == 0 || stat_without_links(source, &st) < 0 || !S_ISDIR(st.st_mode))
		return r;
	/* A read-only folder cannot change its parent either. */
	return r == -EXDEV || r == -EEXIST || r == -EACCES ? move_folder(source, target) : r;
}

static int move_entries(const char *from, const char *to)
{
	auto_close int from_fd = open_without_links(from, O_PATH | O_DIRECTORY);
	auto_close int to_fd = open_without_links(to, O_PATH | O_DIRECTORY);
	auto_strings struct strings names = { 0 };
	int r = from_fd < 0 ? from_fd : to_fd < 0 ? to_fd : list_folder(from_fd, ".", &names);

	for (size_t i = 0; r == 0 && i < names.count; i++)
		r = move_entry(from_fd, from, to_fd, to, names.items[i]);
	return r;
}

int move_folder(const char *from, const char *to)
{
	auto_with(record_free) struct record folder = { 0 };
	auto_cursor struct cursor cursor = CURSOR;
	int r = record_from_host(from, &folder);

	if (r < 0)
		return r;
	r = make_from(&cursor, to, &(struct version){ folder.mode, .record = &folder }, from, false);
	if (r < 0 && r != -EEXIST)
		return r;

	const bool is_closed = (folder.mode & S_IRWXU) != S_IRWXU;
	r = set_mode(to, folder.mode | S_IRWXU) ?: is_closed ? set_mode(from, folder.mode | S_IRWXU) : 0;
	if (r == 0)
		r = move_entries(from, to);
	if (is_closed) {
		set_mode(from, folder.mode);
		set_mode(to, folder.mode);
	}
	return r ?: or_errno(unlinkat(cursor_beside(&cursor, from), path_name(from), AT_REMOVEDIR));
}
