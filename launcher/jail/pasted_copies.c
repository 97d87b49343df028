#include "launcher/jail/pasted_copies.h"

#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

/* In the session's folder: the copies' paths below that folder, each followed by a NUL. */
#define LIST "pasted-copies"
#define MAX_LIST_BYTES (16UL * 1024 * 1024)
#define MAX_COPY_MB 1024
/* The sticky bit, which means nothing on a file, tells a copy from what the jail has put in its place. */
#define COPY_MODE 01400

static const struct {
	const char *path;
	/* Its name in the session's folder; NULL if it ends with the run. */
	const char *kept_as;
} own_folders[] = { { "/tmp", "tmp" }, { "/var/tmp", "var-tmp" }, { "/run" } };

/* Opens @folder below @top, making what is missing. -EXDEV if the daemon serves it. */
static int open_folder(int root_fd, const char *top, const char *folder)
{
	auto_strings struct strings names = { 0 };
	auto_close int fd = open_beneath(root_fd, top + 1, O_PATH | O_DIRECTORY, 0);
	struct statfs kind;

	strings_split(&names, folder, "/");
	for (size_t i = 0; fd >= 0; i++) {
		if (fstatfs(fd, &kind) < 0 || kind.f_type == FUSE_SUPER_MAGIC)
			return -EXDEV;
		if (i == names.count)
			break;

		auto_close int parent_fd = take_fd(&fd);
		mkdirat(parent_fd, names.items[i], 0700);
		fd = open_beneath(parent_fd, names.items[i], O_PATH | O_DIRECTORY, 0);
	}
	return take_fd(&fd);
}

static void remove_if_copy(int folder_fd, const char *name)
{
	struct stat st;

	if (fstatat(folder_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mode == (S_IFREG | COPY_MODE))
		unlinkat(folder_fd, name, 0);
}

static int add_to_list(const struct session *session, const char *kept_as, const char *rest)
{
	auto_free char *path = path_join(kept_as, rest);
	auto_close int fd = openat(session->dir_fd, LIST, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	return fd < 0 ? last_error() : write_all(fd, path, strlen(path) + 1);
}

static int fill(int fd, const struct pasted_file *file)
{
	auto_close int host_fd = open_without_links(file->path, O_RDONLY | O_NONBLOCK);
	auto_buf struct buf text = { 0 };
	auto_buf struct buf scrubbed = { 0 };
	const size_t limit = (size_t)MAX_COPY_MB << 20;
	struct stat st;

	if (host_fd < 0 || fstat(host_fd, &st) < 0)
		return host_fd < 0 ? host_fd : last_error();
	if ((size_t)st.st_size > limit)
		return -EFBIG;
	if (file->scrub) {
		int r = read_all(host_fd, limit, &text);
		const struct buf *shown =
			scrub_tokens(file->path, file->scrub, &text, &scrubbed) ? &scrubbed : &text;

		return r < 0 ? r : write_all(fd, shown->data, shown->length);
	}
	for (ssize_t sent = 1; sent > 0 && st.st_size > 0; st.st_size -= sent)
		if ((sent = sendfile(fd, host_fd, NULL, st.st_size)) < 0)
			return last_error();
	return 0;
}

static int copy_into(int folder_fd, const char *name, const struct pasted_file *file)
{
	remove_if_copy(folder_fd, name);

	auto_close int fd = open_beneath(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL, COPY_MODE);
	int r = fd < 0 ? fd : fill(fd, file);
	if (fd >= 0 && r < 0)
		remove_if_copy(folder_fd, name);
	return r;
}

int pasted_copy_make(const struct session *session, int root_fd, const char *path,
		     const struct pasted_file *file)
{
	for (size_t i = 0; i < countof(own_folders); i++) {
		const char *rest = path_below(path, own_folders[i].path);
		if (!rest)
			continue;

		auto_free char *parent = path_parent(rest);
		auto_close int folder_fd = open_folder(root_fd, own_folders[i].path, parent);
		int r = folder_fd < 0            ? folder_fd
			: own_folders[i].kept_as ? add_to_list(session, own_folders[i].kept_as, rest)
						 : 0;
		if (r == 0)
			r = copy_into(folder_fd, path_name(rest), file);
		if (r < 0 && r != -EXDEV)
			return fail_errno(r, "cannot copy the pasted '%s' into the jail", path);
	}
	return 0;
}

void pasted_copies_remove(const struct session *session)
{
	auto_buf struct buf list = { 0 };

	if (read_file(session->dir_fd, LIST, MAX_LIST_BYTES, &list) < 0)
		return;
	for (const char *path = list.data; path < list.data + list.length; path += strlen(path) + 1) {
		auto_free char *parent = path_parent(path);
		auto_close int folder_fd = open_beneath(session->dir_fd, parent, O_PATH | O_DIRECTORY, 0);

		remove_if_copy(folder_fd, path_name(path));
	}
	unlinkat(session->dir_fd, LIST, 0);
}
