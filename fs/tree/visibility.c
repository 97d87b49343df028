#include "fs/tree/visibility.h"

#include <sys/sysmacros.h>

#include "lib/store/hostfile.h"

/* A file that has changed this lately may well be replaced again, and is worth a descriptor even in a
 * listing. */
#define BUSY_FILE_NS (5 * NS_PER_SECOND)

void visible_file_free(struct visible_file *seen)
{
	record_free(&seen->record);
	if (seen->fd)
		close(seen->fd);
	seen->fd = 0;
}

static int64_t to_ns(struct statx_timestamp time)
{
	return time_to_ns((struct timespec){ time.tv_sec, time.tv_nsec });
}

/* Gives the same inode number in every run, above those of the session's own files. */
static int64_t made_up_birth(const char *path)
{
	return (int64_t)(hash_text(path) >> 24) | INT64_C(1) << 48;
}

static int look(int fd, const char *name, bool may_wait, struct visible_file *ret)
{
	/* From a local folder, cached attributes do: a dead mount in it then holds up no listing. */
	int flags =
		AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | (may_wait ? 0 : AT_STATX_DONT_SYNC);
	struct statx st;

	if (statx(fd, name, flags, STATX_BASIC_STATS | STATX_BTIME, &st) < 0)
		return last_error();
	ret->birth = st.stx_mask & STATX_BTIME ? to_ns(st.stx_btime) : 0;
	ret->record = (struct record){
		.mode = st.stx_mode,
		.flags = RECORD_ON_HOST,
		.nlink = st.stx_nlink,
		.uid = st.stx_uid,
		.gid = st.stx_gid,
		.size = (int64_t)st.stx_size,
		.blocks = (int64_t)st.stx_blocks,
		.atime = to_ns(st.stx_atime),
		.mtime = to_ns(st.stx_mtime),
		.ctime = to_ns(st.stx_ctime),
		.host = { (int64_t)makedev(st.stx_dev_major, st.stx_dev_minor), (int64_t)st.stx_ino,
			  (int64_t)st.stx_size, to_ns(st.stx_mtime), to_ns(st.stx_ctime) },
	};
	if (!S_ISLNK(st.stx_mode))
		return 0;

	/* The kernel cuts a cached target to this size, which not every file system reports truly. */
	int r = read_link(fd, name, &ret->record.target);
	if (r == 0)
		ret->record.size = (int64_t)strlen(ret->record.target);
	return r;
}

static int open_same_file(int dir_fd, const char *name, const struct record *record)
{
	auto_close int fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	return fd >= 0 && fstat(fd, &st) == 0 && (int64_t)st.st_ino == record->host.ino ? take_fd(&fd)
											: -ESTALE;
}

static int look_through_rules(const struct paths *paths, const char *path, int dir_fd, bool may_wait,
			      struct visible_file *ret)
{
	auto_close int fd = dir_fd < 0 ? open_without_links(path, O_PATH | O_NOFOLLOW) : -EBADF;
	int r = dir_fd < 0 ? fd : 0;

	if (r >= 0)
		r = dir_fd < 0 ? look(fd, "", may_wait, ret) : look(dir_fd, path_name(path), may_wait, ret);
	if (r < 0) {
		ret->record.mode = 0;
		if (r != -ENOENT && r != -ENOTDIR && r != -ELOOP && r != -EINVAL)
			return r;
		if (!host_stand_in(paths, path, &ret->record))
			return 0;
		ret->birth = made_up_birth(path);
	}
	if (dir_fd >= 0 && !may_wait && S_ISREG(ret->record.mode) &&
	    ret->record.ctime > clock_ns(CLOCK_REALTIME_COARSE) - BUSY_FILE_NS)
		fd = open_same_file(dir_fd, path_name(path), &ret->record);
	if (fd > 0 && S_ISREG(ret->record.mode))
		ret->fd = take_fd(&fd);
	return host_apply_rules(paths, path, &ret->record, &ret->verdict);
}

int visible_file_read(const struct node *near, const char *path, int dir_fd, struct visible_file *ret)
{
	struct tree *tree = near->tree;
	const struct paths *paths = tree->paths;
	bool foreign = node_is_foreign(near);

	visible_file_free(ret);
	*ret = (struct visible_file){ 0 };
	tree_unlock_for_io(tree, near);
	int r = look_through_rules(paths, path, dir_fd, foreign, ret);
	tree_lock(tree);
	return r;
}

bool is_visible_root(const struct tree *tree, const char *path)
{
	return strings_has(paths_roots(tree->paths), path);
}

static bool leads_to_any(const char *path, const struct strings *list, size_t step, bool or_is)
{
	for (size_t i = 0; i < list->count; i += step) {
		const char *rest = path_below(list->items[i], path);

		if (rest && (*rest || or_is))
			return true;
	}
	return false;
}

bool made_up_describe(const struct tree *tree, const char *path, struct visible_file *ret)
{
	const struct strings *links = &tree->options.links;
	struct record record = { .mode = S_IFDIR | 0755, .flags = RECORD_ON_HOST, .nlink = 1, .size = 4096 };

	for (size_t i = 0; i + 1 < links->count && !record.target; i += 2)
		if (streq(links->items[i], path))
			record.target = xstrdup(links->items[i + 1]);
	if (record.target) {
		record.mode = S_IFLNK | 0777;
		record.size = (int64_t)strlen(record.target);
	} else if (!leads_to_any(path, paths_roots(tree->paths), 1, false) &&
		   !leads_to_any(path, links, 2, false) &&
		   !leads_to_any(path, &tree->options.folders, 1, true)) {
		return false;
	}
	record.origin = xstrdup(path);
	visible_file_free(ret);
	*ret = (struct visible_file){ record, made_up_birth(path), { ACCESS_READ_ONLY } };
	return true;
}

static void add_first_steps(const char *path, const struct strings *list, size_t step, struct strings *out)
{
	for (size_t i = 0; i < list->count; i += step) {
		const char *rest = path_below(list->items[i], path);

		if (rest && *rest)
			strings_push(out, xstrndup(rest, strcspn(rest, "/")));
	}
}

void made_up_names(const struct tree *tree, const char *path, struct strings *out)
{
	add_first_steps(path, paths_roots(tree->paths), 1, out);
	add_first_steps(path, &tree->options.folders, 1, out);
	add_first_steps(path, &tree->options.links, 2, out);
}
