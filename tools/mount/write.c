/* `mount --write`: each change is one edit, journaled with no command, which makes it the user's. */
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/store/notes.h"
#include "lib/store/overlay.h"
#include "tools/changes/edit_steps.h"
#include "tools/mount/mountfs.h"

/* One edit of one path. */
struct mount_edit {
	struct mountfs *fs;
	struct edit *edit;
	char *path;
	/* What is there, as the edit sees it. */
	const struct record *now;
};

static void step_end(struct mount_edit *step)
{
	edit_end(&step->edit);
	free(step->path);
	/* Whatever came of it, the next request sees that. */
	if (step->fs)
		step->fs->stale_at = 0;
}

#define auto_step auto_with(step_end)

static int check_writable(const struct workspace *workspace, const char *path)
{
	if (mountfs_hides(path_below(path, workspace->project.root)))
		return -EACCES;
	/* A shared file is the host's own, and no part of the session. */
	return workspace->paths && paths_decide(workspace->paths, path, S_IFREG).access == ACCESS_SHARED
		       ? -EROFS
		       : 0;
}

static int step_begin_at(struct mount_edit *step, const char *path)
{
	step->fs = mountfs_get();
	step->path = xstrdup(path);

	int r = check_writable(step->fs->workspace, path);
	if (r == 0)
		r = edit_begin(step->fs->workspace->store, &step->edit);
	return r < 0 ? r : edit_stat(step->edit, path, &step->now);
}

/* For a @name that must be there, or must not. */
static int step_begin(struct mount_edit *step, const char *name, bool exists)
{
	auto_free char *path = name ? path_join(mountfs_get()->workspace->project.root, name + 1) : NULL;
	int r = path ? step_begin_at(step, path) : -ESTALE;

	if (r == 0 && exists != (step->now->mode != 0))
		return exists ? -ENOENT : -EEXIST;
	return r;
}

static int step_journal(struct mount_edit *step, struct journal_entry entry)
{
	entry.path = entry.path ? entry.path : step->path;
	entry.node = step->now->id;
	entry.detail = entry.detail ?: DETAIL_BY_USER;

	int64_t seq = edit_journal(step->edit, &entry);
	return seq < 0 ? (int)seq : 0;
}

/* Commits if @result is no failure, and gives the reply. */
static int step_commit(struct mount_edit *step, int result)
{
	if (result == 0)
		result = session_set_applied(step->fs->workspace->session, false);
	return mountfs_reply(result < 0 ? result : edit_commit(step->edit));
}

static int step_put(struct mount_edit *step, struct journal_entry entry, const struct record *record)
{
	int r = step_journal(step, entry);

	return step_commit(step, r < 0 ? r : edit_put(step->edit, step->path, record));
}

static int make(const char *name, enum op op, mode_t mode, const char *target)
{
	const struct record record = record_new(mode, target);
	auto_step struct mount_edit step = { 0 };
	int r = step_begin(&step, name, false);

	return r != 0 ? mountfs_reply(r) : step_put(&step, (struct journal_entry){ .op = op }, &record);
}

static int make_file(const char *name, mode_t mode, dev_t device)
{
	return S_ISREG(mode) ? make(name, OP_CREATE, mode, NULL) : -EPERM;
}

static int make_folder(const char *name, mode_t mode)
{
	return make(name, OP_MKDIR, S_IFDIR | (mode & 07777), NULL);
}

static int make_link(const char *target, const char *name)
{
	return make(name, OP_SYMLINK, S_IFLNK | 0777, target);
}

static int check_empty(struct edit *edit, const char *path)
{
	auto_strings struct strings names = { 0 };
	int r = edit_list(edit, path, &names);

	return r == 0 && names.count ? -ENOTEMPTY : r;
}

/* Open files at or below @from now lie at @to, or with NULL nowhere. */
static void move_spools(struct mountfs *fs, const char *from, const char *to)
{
	for (struct spool *spool = fs->spools; spool; spool = spool->next) {
		const char *rest = spool->path ? path_below(spool->path, from) : NULL;

		if (rest) {
			auto_free char *earlier = spool->path;

			spool->path = to ? path_join(to, rest) : NULL;
		}
	}
}

static int remove_name(const char *name)
{
	auto_step struct mount_edit step = { 0 };
	int r = step_begin(&step, name, true);
	if (r != 0)
		return mountfs_reply(r);

	r = check_empty(step.edit, step.path);
	if (r == 0)
		r = step_journal(&step, (struct journal_entry){ .op = S_ISDIR(step.now->mode) ? OP_RMDIR
											      : OP_DELETE });
	r = step_commit(&step, r < 0 ? r : edit_remove(step.edit, step.path));
	if (r == 0)
		move_spools(step.fs, step.path, NULL);
	return r;
}

static int copy_tree(struct edit *edit, const char *from, const char *to)
{
	auto_strings struct strings names = { 0 };
	const struct record *record;
	int r = edit_stat(edit, from, &record) ?: edit_list(edit, from, &names) ?: edit_put(edit, to, record);

	for (size_t i = 0; r == 0 && i < names.count; i++) {
		auto_free char *old_path = path_join(from, names.items[i]);
		auto_free char *new_path = path_join(to, names.items[i]);

		r = copy_tree(edit, old_path, new_path);
	}
	return r;
}

static int rename_name(const char *name, const char *new_name, unsigned flags)
{
	auto_free char *to = path_join(mountfs_get()->workspace->project.root, new_name + 1);
	auto_step struct mount_edit step = { 0 };

	/* The kernel has seen to RENAME_NOREPLACE. */
	int r = flags & ~RENAME_NOREPLACE ? -EINVAL : step_begin(&step, name, true);
	if (r != 0)
		return mountfs_reply(r);
	r = check_writable(step.fs->workspace, to);
	if (r == 0)
		r = check_empty(step.edit, to);
	if (r == 0)
		r = step_journal(&step,
				 (struct journal_entry){ .op = OP_RENAME, .path = to, .from = step.path });
	if (r == 0)
		r = copy_tree(step.edit, step.path, to);
	r = step_commit(&step, r < 0 ? r : edit_remove(step.edit, step.path));
	if (r == 0) {
		move_spools(step.fs, to, NULL);
		move_spools(step.fs, step.path, to);
	}
	return r;
}

static int set_mode(const char *name, mode_t mode, struct fuse_file_info *info)
{
	auto_step struct mount_edit step = { 0 };
	int r = step_begin(&step, name, true);
	if (r != 0)
		return mountfs_reply(r);

	struct record record = *step.now;
	record.mode = (record.mode & S_IFMT) | (mode & 07777);
	return record.mode == step.now->mode
		       ? 0
		       : step_put(&step, (struct journal_entry){ .op = OP_ATTR }, &record);
}

static int set_owner(const char *name, uid_t uid, gid_t gid, struct fuse_file_info *info)
{
	return (uid == (uid_t)-1 || uid == getuid()) && (gid == (gid_t)-1 || gid == getgid()) ? 0 : -EPERM;
}

static int store_spool(struct spool *spool)
{
	auto_step struct mount_edit step = { 0 };
	struct record record;

	if (!spool || !spool->changed || !spool->path)
		return 0;

	int r = step_begin_at(&step, spool->path);
	if (r == 0 && S_ISDIR(step.now->mode))
		r = -EISDIR;
	if (r == 0)
		r = edit_store_file(step.edit, spool->fd, S_ISREG(step.now->mode) ? step.now->mode : 0644,
				    &record);
	if (r != 0)
		return mountfs_reply(r);
	r = step_put(&step, (struct journal_entry){ .op = OP_WRITE, .bytes = record.size }, &record);
	spool->changed = r < 0;
	return r;
}

static int set_times(const char *name, const struct timespec times[2], struct fuse_file_info *info)
{
	auto_step struct mount_edit step = { 0 };
	auto_free char *path = NULL;
	const struct record *found;

	int r = mountfs_find(name, &path, &found);
	if (r != 0 || times[1].tv_nsec == UTIME_OMIT || S_ISDIR(found->mode))
		return mountfs_reply(r);
	r = store_spool(mountfs_spool_at(path));
	if (r == 0)
		r = step_begin(&step, name, true);
	if (r != 0)
		return mountfs_reply(r);

	struct record record = *step.now;
	record.mtime = times[1].tv_nsec == UTIME_NOW ? clock_ns(CLOCK_REALTIME) : time_to_ns(times[1]);
	return step_put(&step, (struct journal_entry){ .op = OP_ATTR }, &record);
}

static struct spool *spool_of(const struct fuse_file_info *info)
{
	return (struct spool *)(uintptr_t)info->fh;
}

static int resize_spool(struct spool *spool, off_t size)
{
	spool->changed = true;
	return or_errno(ftruncate(spool->fd, size));
}

static int add_spool(struct mountfs *fs, const char *path, const struct record *record, struct spool **ret)
{
	auto_close int fd = openat(fs->workspace->session->dir_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		fd = memfd_create("spool", MFD_CLOEXEC);
	int r = fd < 0 ? last_error() : record_write_to(fs->workspace->store, record, fd);
	if (r < 0)
		return r;
	*ret = xalloc(sizeof(**ret));
	**ret = (struct spool){ xstrdup(path), take_fd(&fd) };
	LL_PREPEND(fs->spools, *ret);
	return 0;
}

static int open_file(const char *name, struct fuse_file_info *info)
{
	auto_free char *path = NULL;
	const struct record *record;

	if ((info->flags & O_ACCMODE) == O_RDONLY)
		return 0;
	int r = mountfs_find(name, &path, &record);
	if (r == 0)
		r = check_writable(mountfs_get()->workspace, path);
	if (r != 0)
		return mountfs_reply(r);

	struct spool *spool = mountfs_spool_at(path);
	if (!spool)
		r = add_spool(mountfs_get(), path, info->flags & O_TRUNC ? &(struct record){ 0 } : record,
			      &spool);
	if (r != 0)
		return mountfs_reply(r);
	spool->handles++;
	info->fh = (uintptr_t)spool;
	return info->flags & O_TRUNC ? resize_spool(spool, 0) : 0;
}

static int write_bytes(const char *name, const char *bytes, size_t size, off_t offset,
		       struct fuse_file_info *info)
{
	int r = pwrite_all(spool_of(info)->fd, bytes, size, offset);

	spool_of(info)->changed = true;
	return r < 0 ? r : (int)size;
}

static int flush_file(const char *name, struct fuse_file_info *info)
{
	return store_spool(spool_of(info));
}

static int sync_file(const char *name, int data_only, struct fuse_file_info *info)
{
	return store_spool(spool_of(info));
}

static void drop_spool(struct mountfs *fs, struct spool *spool)
{
	int r = store_spool(spool);

	if (r < 0)
		notice("cannot store your change to '%s': %s", spool->path, strerror(-r));
	LL_DELETE(fs->spools, spool);
	close(spool->fd);
	free(spool->path);
	free(spool);
}

static int release_file(const char *name, struct fuse_file_info *info)
{
	if (info->fh && --spool_of(info)->handles == 0)
		drop_spool(mountfs_get(), spool_of(info));
	return 0;
}

static int resize_file(const char *name, off_t size, struct fuse_file_info *info)
{
	struct fuse_file_info own = { .flags = O_WRONLY };

	if (info && info->fh)
		return resize_spool(spool_of(info), size);

	int r = open_file(name, &own);
	if (r != 0 || !own.fh)
		return r;
	r = resize_spool(spool_of(&own), size);
	if (r == 0)
		r = store_spool(spool_of(&own));
	release_file(name, &own);
	return r;
}

/* What is still open at Ctrl-C is stored as it stands. */
static void finish(void *context)
{
	struct mountfs *fs = context;

	while (fs->spools)
		drop_spool(fs, fs->spools);
}

void mountfs_add_writing(struct fuse_operations *operations)
{
	operations->mknod = make_file;
	operations->mkdir = make_folder;
	operations->symlink = make_link;
	operations->unlink = remove_name;
	operations->rmdir = remove_name;
	operations->rename = rename_name;
	operations->chmod = set_mode;
	operations->chown = set_owner;
	operations->utimens = set_times;
	operations->truncate = resize_file;
	operations->open = open_file;
	operations->write = write_bytes;
	operations->flush = flush_file;
	operations->fsync = sync_file;
	operations->release = release_file;
	operations->destroy = finish;
}
