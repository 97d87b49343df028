#include "lib/base/io.h"

#include <limits.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "lib/base/path.h"

static int open_step(int dir_fd, const char *path, int flags, mode_t mode)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.mode = flags & O_CREAT ? mode : 0,
		.resolve = RESOLVE_NO_SYMLINKS | (dir_fd == AT_FDCWD && *path == '/' ? 0 : RESOLVE_BENEATH),
	};

	return or_errno((int)syscall(SYS_openat2, dir_fd, *path ? path : ".", &how, sizeof(how)));
}

int open_beneath(int root_fd, const char *path, int flags, mode_t mode)
{
	auto_close int folder = -EBADF;

	while (strnlen(path, PATH_MAX) == PATH_MAX) {
		const char *slash = memrchr(path + 1, '/', PATH_MAX - 2);
		if (!slash)
			return -ENAMETOOLONG;

		auto_free char *head = xstrndup(path, slash - path);
		int next = open_step(root_fd, head, O_PATH | O_DIRECTORY, 0);
		if (next < 0)
			return next;
		close_fd(&folder);
		root_fd = folder = next;
		path = slash + 1;
	}
	return open_step(root_fd, path, flags, mode);
}

int open_without_links(const char *path, int flags)
{
	return open_beneath(AT_FDCWD, path, flags, 0);
}

int stat_without_links(const char *path, struct stat *ret)
{
	auto_close int fd = open_without_links(path, O_PATH | O_NOFOLLOW);

	return fd < 0 ? fd : or_errno(fstat(fd, ret));
}

int read_link(int dir_fd, const char *name, char **ret)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, name, target, sizeof(target));

	if (length < 0)
		return last_error();
	*ret = xstrndup(target, length);
	return 0;
}

int pwrite_all(int fd, const void *bytes, size_t length, off_t offset)
{
	for (size_t done = 0; done < length;) {
		const char *rest = (const char *)bytes + done;
		ssize_t n = offset < 0 ? write(fd, rest, length - done)
				       : pwrite(fd, rest, length - done, offset + (off_t)done);

		if (n < 0 && errno != EINTR)
			return last_error();
		done += MAX(n, 0);
	}
	return 0;
}

int write_all(int fd, const void *bytes, size_t length)
{
	return pwrite_all(fd, bytes, length, -1);
}

ssize_t pread_all(int fd, void *bytes, size_t length, off_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t n = pread(fd, (char *)bytes + done, length - done, offset + (off_t)done);

		if (n == 0)
			break;
		if (n < 0 && errno != EINTR)
			return last_error();
		done += MAX(n, 0);
	}
	return (ssize_t)done;
}

int read_all(int fd, size_t limit, struct buf *out)
{
	for (size_t start = out->length; out->length - start <= limit;) {
		size_t room = MAX(out->length - start, 4096);
		ssize_t n = read(fd, buf_reserve(out, room), room);

		if (n == 0)
			return 0;
		if (n < 0 && errno != EINTR)
			return last_error();
		buf_resize(out, out->length + MAX(n, 0));
	}
	return -EFBIG;
}

int read_file(int dir_fd, const char *path, size_t limit, struct buf *out)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return last_error();
	if (!S_ISREG(st.st_mode))
		return S_ISDIR(st.st_mode) ? -EISDIR : -EINVAL;

	/* One read will do, unless the size is wrong, as in /proc, or has changed. */
	const size_t size = (size_t)st.st_size <= limit ? st.st_size : 0;
	const ssize_t got = size ? read(fd, buf_reserve(out, size + 1), size + 1) : -1;
	if (got == (ssize_t)size) {
		buf_resize(out, out->length + size);
		return 0;
	}
	buf_resize(out, out->length);
	if (got > 0 && lseek(fd, 0, SEEK_SET) < 0)
		return last_error();
	return read_all(fd, limit, out);
}

int sync_path(int dir_fd, const char *path)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : last_error();
	return or_errno(fdatasync(fd));
}

static int sync_parent(int dir_fd, const char *path)
{
	auto_free char *parent = path_parent(path);

	return sync_path(dir_fd, *parent ? parent : ".");
}

int write_file(int dir_fd, const char *path, const void *bytes, size_t length, bool durable)
{
	auto_free char *temporary = xformat("%s.%d.new", path, gettid());
	auto_close int fd =
		openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return last_error();

	int r = write_all(fd, bytes, length);
	if (r == 0 && durable)
		r = or_errno(fsync(fd));
	if (r == 0)
		r = or_errno(renameat(dir_fd, temporary, dir_fd, path));
	if (r < 0) {
		unlinkat(dir_fd, temporary, 0);
		return r;
	}
	return durable ? sync_parent(dir_fd, path) : 0;
}

static int copy_by_reading(int from_fd, off_t from, int to_fd, off_t to, off_t length)
{
	const size_t chunk = MIN(length, 1 << 20);
	auto_free char *bytes = xresize(NULL, chunk, 1);

	for (off_t done = 0; done < length;) {
		ssize_t n = pread_all(from_fd, bytes, MIN((off_t)chunk, length - done), from + done);
		if (n <= 0)
			return (int)n;

		int r = pwrite_all(to_fd, bytes, n, to + done);
		if (r < 0)
			return r;
		done += n;
	}
	return 0;
}

static int copy_data(int from_fd, off_t from, int to_fd, off_t to, off_t length)
{
	while (length > 0) {
		ssize_t n = copy_file_range(from_fd, &from, to_fd, &to, length, 0);

		/* Whatever the refusal, plain reads and writes either work or name the real fault. */
		if (n <= 0)
			return copy_by_reading(from_fd, from, to_fd, to, length);
		length -= n;
	}
	return 0;
}

int copy_range(int from_fd, off_t from, int to_fd, off_t to, off_t length)
{
	const off_t end = from + length;

	if (length <= 65536)
		return copy_by_reading(from_fd, from, to_fd, to, length);
	for (off_t at = from; at < end;) {
		off_t data = lseek(from_fd, at, SEEK_DATA);
		if (data < 0 && errno == ENXIO)
			break;

		off_t hole = data < 0 ? -1 : lseek(from_fd, data, SEEK_HOLE);
		data = MAX(data, at);
		at = hole <= data ? end : MIN(hole, end);
		int r = copy_data(from_fd, data, to_fd, to + data - from, at - data);
		if (r < 0)
			return r;
	}
	return 0;
}

int copy_whole(int from_fd, int to_fd, off_t length)
{
	return copy_range(from_fd, 0, to_fd, 0, length) ?: or_errno(ftruncate(to_fd, length));
}

int memory_file(const void *bytes, size_t length)
{
	auto_close int fd = or_errno(memfd_create("cowl", MFD_CLOEXEC));

	return fd < 0 ? fd : pwrite_all(fd, bytes, length, 0) ?: take_fd(&fd);
}

int lock_folder(int dir_fd, const char *path, int operation)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0 ? last_error() : take_fd(&fd);
}

int make_folders(int dir_fd, const char *path, mode_t mode)
{
	if (!*path || mkdirat(dir_fd, path, mode) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT)
		return last_error();

	auto_free char *parent = path_parent(path);
	int r = make_folders(dir_fd, parent, mode);
	if (r < 0)
		return r;
	return mkdirat(dir_fd, path, mode) == 0 || errno == EEXIST ? 0 : last_error();
}

int list_folder(int dir_fd, const char *path, struct strings *out)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return last_error();
	take_fd(&fd);
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(dir);
		if (!entry)
			return -errno;
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
			strings_add(out, entry->d_name);
	}
}

/* A refusal here shows as the failure of the step that needed the permission. */
static bool unlock_folder(int dir_fd, const char *name)
{
	return fchmodat(dir_fd, name, 0700, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Removes what it can of the folder @name in @top_fd and moves its other folders up beside it, so that no
 * depth needs more descriptors or stack. */
static int flatten_folder(int top_fd, const char *name, unsigned long *serial)
{
	auto_strings struct strings names = { 0 };

	unlock_folder(top_fd, name);
	auto_close int fd = open_beneath(top_fd, name, O_RDONLY | O_DIRECTORY, 0);
	int r = fd < 0 ? fd : list_folder(fd, ".", &names);
	for (size_t i = 0; r == 0 && i < names.count; i++) {
		if (unlinkat(fd, names.items[i], 0) == 0 || errno == ENOENT)
			continue;
		if (errno != EISDIR)
			return last_error();
		unlock_folder(fd, names.items[i]);
		do {
			auto_free char *moved = xformat(".removing-%lu", (*serial)++);
			r = or_errno(renameat(fd, names.items[i], top_fd, moved));
		} while (r == -EEXIST || r == -ENOTEMPTY || r == -ENOTDIR);
	}
	return r < 0 ? r : or_errno(unlinkat(top_fd, name, AT_REMOVEDIR));
}

int remove_tree(int dir_fd, const char *name)
{
	unsigned long serial = 0;

	if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return last_error();
	unlock_folder(dir_fd, name);
	auto_close int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return last_error();
	for (;;) {
		auto_strings struct strings names = { 0 };
		int r = list_folder(fd, ".", &names);

		if (r == 0 && names.count == 0)
			return or_errno(unlinkat(dir_fd, name, AT_REMOVEDIR));
		for (size_t i = 0; (r == 0 || r == -ENOENT) && i < names.count; i++) {
			r = or_errno(unlinkat(fd, names.items[i], 0));
			if (r == -EISDIR)
				r = flatten_folder(fd, names.items[i], &serial);
		}
		if (r < 0 && r != -ENOENT)
			return r;
	}
}

char *resolve_links(const char *path)
{
	char *real = realpath(path, NULL);
	if (real || streq(path, "/"))
		return real ? real : xstrdup(path);

	auto_free char *parent = path_parent(path);
	auto_free char *real_parent = resolve_links(parent);
	return path_absolute(real_parent, path_name(path));
}
