/* Reads, writes and opens files, with the retries and the care about links that every caller needs. All
 * return 0, a count or a descriptor, or -errno, and describe nothing. */
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/buf.h"
#include "lib/base/strings.h"

/* Opens @path below @root_fd, close-on-exec, refusing links (-ELOOP) and ".." that leaves it. @path may be
 * longer than PATH_MAX; "" is the root itself. With O_PATH | O_NOFOLLOW a final link is opened as such. */
int open_beneath(int root_fd, const char *path, int flags, mode_t mode);
/* The same for an absolute path. */
int open_without_links(const char *path, int flags);
/* lstat() under the same rules. */
int stat_without_links(const char *path, struct stat *ret);
/* The target of the link @name in @dir_fd; @name is "" for a link opened with O_PATH. */
int read_link(int dir_fd, const char *name, char **ret);
/* The absolute @path with the links resolved in as much of it as exists. */
never_null char *resolve_links(const char *path);

int write_all(int fd, const void *bytes, size_t length);
int pwrite_all(int fd, const void *bytes, size_t length, off_t offset);
/* Reads until @length bytes or the end of the file. */
ssize_t pread_all(int fd, void *bytes, size_t length, off_t offset);
/* Appends the rest of @fd to @out; -EFBIG if that is more than @limit bytes. */
int read_all(int fd, size_t limit, struct buf *out);
/* read_all() on a regular file; anything else, which might block, is -EINVAL or -EISDIR. */
int read_file(int dir_fd, const char *path, size_t limit, struct buf *out);
/* Puts a file or a folder on disk. One that is missing is no failure. */
int sync_path(int dir_fd, const char *path);
/* Replaces @path in one step, mode 0600. If @durable, content and name are on disk when it returns. */
int write_file(int dir_fd, const char *path, const void *bytes, size_t length, bool durable);

/* A file in memory that holds @bytes, to be read from its start. */
int memory_file(const void *bytes, size_t length);
/* Waits for flock() with @operation on the folder @path, which is held until the descriptor is closed. */
int lock_folder(int dir_fd, const char *path, int operation);

/* Copies a range, sharing blocks where the file system can. Holes are skipped, so the target's range must
 * be empty, and its size may end short. */
int copy_range(int from_fd, off_t from, int to_fd, off_t to, off_t length);
/* Makes the empty file @to_fd a copy of the first @length bytes of @from_fd. */
int copy_whole(int from_fd, int to_fd, off_t length);

/* mkdir -p, with @mode for the folders it makes. */
int make_folders(int dir_fd, const char *path, mode_t mode);
/* Adds the names in the folder @path, without "." and "..". */
int list_folder(int dir_fd, const char *path, struct strings *out);
/* rm -rf at any depth and whatever the modes, following no link. A missing @name is no error. */
int remove_tree(int dir_fd, const char *name);
