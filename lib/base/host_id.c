#include "lib/base/host_id.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

struct host_id host_id_from_stat(const struct stat *st)
{
	return (struct host_id){ (int64_t)st->st_dev, (int64_t)st->st_ino, st->st_size,
				 time_to_ns(st->st_mtim), time_to_ns(st->st_ctim) };
}

/* Subvolumes repeat inode numbers, but a device's number can change from one mount to the next. So another
 * number is forgiven if nothing at all has happened to the file. */
bool host_id_same_content(const struct host_id *a, const struct host_id *b)
{
	return a->ino == b->ino && a->size == b->size && a->mtime == b->mtime &&
	       (a->dev == b->dev || a->ctime == b->ctime);
}

bool host_id_untouched(const struct host_id *a, const struct host_id *b)
{
	return host_id_same_content(a, b) && a->ctime == b->ctime;
}

/* The path may be gone, and then what is left of it tells. */
static int64_t device_at(const char *path)
{
	struct stat st;

	if (stat_without_links(path, &st) == 0)
		return (int64_t)st.st_dev;

	auto_free char *folder = path_parent(path);
	return streq(folder, path) ? 0 : device_at(folder);
}

bool host_id_same_file(const struct host_id *then, const char *path, const struct host_id *now)
{
	struct host_id renumbered = *then;

	renumbered.dev = now->dev;
	return path && host_id_same_content(&renumbered, now) && device_at(path) == now->dev;
}
