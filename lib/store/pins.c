#include "lib/store/pins.h"

#include <sys/file.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/io.h"

#define LAST_POINT (INT64_MAX - 1)

static struct flock lock_on(short type, int64_t first, int64_t last)
{
	return (struct flock){ .l_type = type, .l_start = first, .l_len = MIN(last, LAST_POINT) - first + 1 };
}

/* The two kinds of lock are independent: flock() keeps pinning and pruning apart. */
static int open_locked(const struct store *store, int how)
{
	int fd = lock_folder(store->content_fd, ".", how);

	return fd < 0 ? fail_errno(fd, "cannot lock the content of the session '%s'", store->session->name)
		      : fd;
}

int store_pin(struct store *store, int64_t first, int64_t last)
{
	struct flock lock = lock_on(F_RDLCK, MAX(MIN(first, LAST_POINT), 0), MAX(last, 0));
	auto_close int fd = open_locked(store, LOCK_SH);

	if (fd < 0)
		return fd;
	if (fcntl(fd, F_OFD_SETLK, &lock) < 0 || flock(fd, LOCK_UN) < 0)
		return fail_errno(last_error(), "cannot lock the content of the session '%s'",
				  store->session->name);
	return take_fd(&fd);
}

/* The kernel names any one lock in a range, so both sides of it are searched again. */
static int find_pins(struct pins *pins, int64_t first, int64_t last)
{
	struct flock lock = lock_on(F_WRLCK, first, last);

	if (first > last)
		return 0;
	if (fcntl(pins->fd, F_OFD_GETLK, &lock) < 0)
		return last_error();
	if (lock.l_type == F_UNLCK)
		return 0;

	const struct pinned_points found = { lock.l_start,
					     lock.l_len ? lock.l_start + lock.l_len - 1 : last };
	*array_push(pins->items, pins->count) = found;
	return find_pins(pins, first, found.first - 1) ?: find_pins(pins, found.last + 1, last);
}

int pins_hold(struct store *store, struct pins *ret)
{
	*ret = (struct pins){ .fd = open_locked(store, LOCK_EX) };
	return ret->fd < 0 ? ret->fd : find_pins(ret, POINT_START, LAST_POINT - 1);
}

void pins_release(struct pins *pins)
{
	free(take(pins->items));
	close_fd(&pins->fd);
}

bool pins_touch(const struct pins *pins, int64_t first, int64_t last)
{
	for (size_t i = 0; i < pins->count; i++)
		if (pins->items[i].first <= last && pins->items[i].last >= first)
			return true;
	return false;
}
