#include "tools/changes/change_count.h"

#include <inttypes.h>

#include "lib/base/io.h"

size_t change_count_keep(const struct changes *changes)
{
	const int folder_fd = changes->workspace->session->dir_fd;
	size_t count = 0;

	for (size_t i = 0; i < changes->count; i++)
		count += changes->items[i].listed && change_is_committable(&changes->items[i]);

	auto_free char *text = xformat("%" PRId64 " %zu", changes->workspace->point, count);
	/* Replacing a file would make ext4 write it out first. */
	unlinkat(folder_fd, CHANGE_COUNT_FILE, 0);
	(void)write_file(folder_fd, CHANGE_COUNT_FILE, text, strlen(text), false);
	return count;
}

bool change_count_find(const struct session *session, int64_t point, size_t *ret)
{
	auto_buf struct buf text = { 0 };
	char *rest;

	if (read_file(session->dir_fd, CHANGE_COUNT_FILE, 64, &text) < 0 ||
	    strtoll(buf_text(&text), &rest, 10) != point || *rest != ' ')
		return false;
	*ret = strtoull(rest, NULL, 10);
	return true;
}
