#include "lib/base/host_id.h"

#include "lib/base/clock.h"

struct host_id host_id_from_stat(const struct stat *st)
{
	return (struct host_id){ (int64_t)st->st_dev, (int64_t)st->st_ino, st->st_size,
				 time_to_ns(st->st_mtim), time_to_ns(st->st_ctim) };
}

/* The device is left out: its number can change from one boot to the next. */
bool host_id_same_content(const struct host_id *a, const struct host_id *b)
{
	return a->ino == b->ino && a->size == b->size && a->mtime == b->mtime;
}

bool host_id_untouched(const struct host_id *a, const struct host_id *b)
{
	return host_id_same_content(a, b) && a->ctime == b->ctime;
}
