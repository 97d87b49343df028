/* Answers the FUSE requests of `cowl mount` that only read, from a view of the session. */
#include <sys/statvfs.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "tools/mount/mountfs.h"

/* A view is used for this many times as long as it took to open, which bounds the share of time spent so. */
#define VIEW_LIFE 4

struct mountfs *mountfs_get(void)
{
	return fuse_get_context()->private_data;
}

/* An editor runs git in what it opens, and git runs what its configuration says. */
bool mountfs_hides(const char *name)
{
	return path_has_part(name, ".git");
}

struct spool *mountfs_spool_at(const char *path)
{
	struct spool *spool = mountfs_get()->spools;

	while (spool && !(spool->path && streq(spool->path, path)))
		spool = spool->next;
	return spool;
}

int mountfs_reply(int result)
{
	error_clear();
	return result <= -EUSAGE ? -EIO : result;
}

static int refresh(struct mountfs *fs)
{
	if (clock_ns(CLOCK_MONOTONIC) < fs->stale_at)
		return 0;

	const int64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int r = workspace_look(fs->workspace);
	if (r == 0)
		fs->stale_at =
			clock_ns(CLOCK_MONOTONIC) + VIEW_LIFE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return r;
}

int mountfs_find(const char *name, char **ret_path, const struct record **ret)
{
	struct mountfs *fs = mountfs_get();

	if (!name)
		return -ESTALE;
	*ret_path = path_join(fs->workspace->project.root, name + 1);
	if (mountfs_hides(name))
		return -ENOENT;

	int r = refresh(fs);
	if (r == 0)
		r = view_stat(fs->workspace->view, *ret_path, ret);
	return r == 0 && !(*ret)->mode ? -ENOENT : r;
}

static struct stat describe(const struct record *record)
{
	return (struct stat){
		.st_mode = record->mode,
		.st_nlink = 1,
		.st_uid = getuid(),
		.st_gid = getgid(),
		.st_size = record->size,
		.st_blocks = record->blocks,
		.st_atim = time_from_ns(record->atime),
		.st_mtim = time_from_ns(record->mtime),
		.st_ctim = time_from_ns(record->ctime),
	};
}

static int get_attributes(const char *name, struct stat *ret, struct fuse_file_info *info)
{
	auto_free char *path = NULL;
	const struct record *record;
	struct stat spooled;

	if (!name && info && info->fh)
		return or_errno(fstat(((struct spool *)(uintptr_t)info->fh)->fd, ret));
	/* Without asking the session's daemon, which may be the one that asks: a jail can list the home. */
	if (name && streq(name, "/")) {
		*ret = describe(
			&(struct record){ .mode = S_IFDIR | 0700, .mtime = clock_ns(CLOCK_REALTIME) });
		return 0;
	}

	int r = mountfs_find(name, &path, &record);
	if (r != 0)
		return mountfs_reply(r);
	*ret = describe(record);

	const struct spool *spool = mountfs_spool_at(path);
	if (spool && spool->changed && fstat(spool->fd, &spooled) == 0) {
		ret->st_size = spooled.st_size;
		ret->st_mtim = spooled.st_mtim;
	}
	return 0;
}

static int read_target(const char *name, char *out, size_t size)
{
	auto_free char *path = NULL;
	const struct record *record;
	int r = mountfs_find(name, &path, &record);

	if (r != 0 || !S_ISLNK(record->mode))
		return mountfs_reply(r ? r : -EINVAL);
	snprintf(out, size, "%s", record->target);
	return 0;
}

static int read_bytes(const char *name, char *out, size_t size, off_t offset, struct fuse_file_info *info)
{
	const struct spool *spool = (struct spool *)(uintptr_t)info->fh;
	auto_free char *path = NULL;
	const struct record *record;

	if (spool)
		return (int)pread_all(spool->fd, out, size, offset);

	int r = mountfs_find(name, &path, &record);
	if (r != 0)
		return mountfs_reply(r == -ENOENT ? -ESTALE : r);
	spool = mountfs_spool_at(path);
	if (spool && spool->changed)
		return (int)pread_all(spool->fd, out, size, offset);
	return mountfs_reply((int)record_pread(mountfs_get()->workspace->store, record, out, size, offset));
}

static int read_folder(const char *name, void *out, fuse_fill_dir_t fill, off_t offset,
		       struct fuse_file_info *info, enum fuse_readdir_flags flags)
{
	auto_strings struct strings names = { 0 };
	auto_free char *path = NULL;
	const struct record *record;
	int r = mountfs_find(name, &path, &record);

	strings_split(&names, ". ..", " ");
	if (r == 0)
		r = view_list(mountfs_get()->workspace->view, path, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		if (!mountfs_hides(names.items[i]) && fill(out, names.items[i], NULL, 0, 0))
			r = -ENOMEM;
	return mountfs_reply(r);
}

static int describe_disk(const char *name, struct statvfs *ret)
{
	return or_errno(fstatvfs(mountfs_get()->workspace->session->dir_fd, ret));
}

/* The jail and the host both change things unannounced, so the kernel may remember nothing. */
static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->entry_timeout = 0;
	config->attr_timeout = 0;
	config->negative_timeout = 0;
	/* Or deleting an open file would leave a renamed one in the session. */
	config->hard_remove = 1;
	return mountfs_get();
}

void mountfs_add_reading(struct fuse_operations *operations)
{
	operations->init = start;
	operations->getattr = get_attributes;
	operations->readlink = read_target;
	operations->read = read_bytes;
	operations->readdir = read_folder;
	operations->statfs = describe_disk;
}
