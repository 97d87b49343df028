#include "fs/tree/shared_host.h"

#define COPY_BYTES (256 * 1024L)

static int open_parent(const char *path)
{
	auto_free char *folder = path_parent(path);

	return open_without_links(folder, O_RDONLY | O_DIRECTORY);
}

/* A first login is written into a folder that so far only the session has. */
static int make_parent(const char *path)
{
	int fd = open_parent(path);
	if (fd != -ENOENT)
		return fd;

	auto_free char *folder = path_parent(path);
	auto_close int above = make_parent(folder);
	if (above < 0)
		return above;
	return mkdirat(above, path_name(folder), 0700) < 0 && errno != EEXIST ? last_error()
									      : open_parent(path);
}

int shared_host_make(const char *path, mode_t mode)
{
	auto_close int folder = make_parent(path);

	if (folder < 0)
		return folder;
	/* The owner keeps the right to write, which here is checked at each write and not once at opening. */
	return or_errno(S_ISDIR(mode) ? mkdirat(folder, path_name(path), mode & 0777)
				      : mknodat(folder, path_name(path), S_IFREG | (mode & 0666) | 0600, 0));
}

int shared_host_remove(const char *path, mode_t mode)
{
	auto_close int folder = open_parent(path);

	return folder < 0 ? folder
			  : or_errno(unlinkat(folder, path_name(path), S_ISDIR(mode) ? AT_REMOVEDIR : 0));
}

int shared_host_rename(const char *from, const char *to)
{
	auto_close int to_folder = make_parent(to);
	auto_close int folder = to_folder < 0 ? to_folder : open_parent(from);

	return folder < 0 ? folder : or_errno(renameat(folder, path_name(from), to_folder, path_name(to)));
}

/* Copies a staged file's bytes to @fd. Called without the lock, which it takes to read from the store. */
static int copy_to_host(struct tree *tree, const struct record *record, int fd)
{
	auto_free char *bytes = xresize(NULL, COPY_BYTES, 1);
	ssize_t got = 0;

	if (record->flags & RECORD_ON_HOST)
		return record_write_to(tree->store, record, fd);
	for (off_t at = 0; got >= 0 && at < record->size; at += COPY_BYTES) {
		tree_lock(tree);
		got = record_pread(tree->store, record, bytes, COPY_BYTES, at);
		tree_unlock(&tree);
		got = got < 0 ? got : pwrite_all(fd, bytes, got, at);
	}
	return (int)got;
}

int shared_host_replace(struct tree *tree, const struct record *record, const char *path, struct stat *ret)
{
	auto_free char *temporary = xformat(".cowl-%d-%d", getpid(), gettid());
	auto_close int folder = make_parent(path);
	auto_close int fd = folder < 0 ? folder
				       : open_beneath(folder, temporary, O_RDWR | O_CREAT | O_EXCL,
						      (record->mode & 0666) | 0600);

	int r = fd < 0 ? fd : copy_to_host(tree, record, fd);
	if (r == 0)
		r = or_errno(fsync(fd));
	if (r == 0)
		r = or_errno(renameat(folder, temporary, folder, path_name(path)));
	if (r < 0 && fd >= 0)
		unlinkat(folder, temporary, 0);
	return r < 0 ? r : or_errno(fstat(fd, ret));
}

int shared_host_truncate(const struct record *record, const char *path, struct stat *ret)
{
	auto_close int folder = make_parent(path);
	auto_close int fd = folder < 0 ? folder
				       : open_beneath(folder, path_name(path),
						      O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY, 0600);
	int r = fd < 0 ? fd : or_errno(ftruncate(fd, record->size)) ?: or_errno(fstat(fd, ret));

	/* Nothing that the jail shares becomes a program on the host. */
	const mode_t mode = r < 0 ? 0 : (record->mode & (0666 | (ret->st_mode & 0111))) | 0600;
	if (r == 0 && mode != (ret->st_mode & 0777))
		r = or_errno(fchmod(fd, mode)) ?: or_errno(fstat(fd, ret));
	return r;
}
