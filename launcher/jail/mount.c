#include "launcher/jail/mount.h"

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

int mount_new(const char *type, const char *options, unsigned attributes)
{
	auto_strings struct strings settings = { 0 };
	auto_close int context = fsopen(type, FSOPEN_CLOEXEC);

	if (context < 0)
		return last_error();
	strings_split(&settings, options, ",");
	strings_foreach(setting, &settings) {
		char *value = *setting;
		const char *key = strsep(&value, "=");

		if (fsconfig(context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0) < 0)
			return last_error();
	}
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return last_error();
	return or_errno(fsmount(context, FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID));
}

int mount_copy(int dir_fd, const char *path, unsigned attributes)
{
	struct mount_attr change = { .attr_set = attributes | MOUNT_ATTR_NOSUID };
	auto_close int fd =
		open_tree(dir_fd, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);

	if (fd < 0 || mount_setattr(fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change)) < 0)
		return last_error();
	return take_fd(&fd);
}

int mount_overlay(const char *path, int empty_fd, unsigned attributes)
{
	auto_close int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* With nothing to write to, an overlay wants two layers. */
	auto_free char *options = xformat("lowerdir=/proc/self/fd/%d:/proc/self/fd/%d", fd, empty_fd);

	return mount_new("overlay", options, attributes);
}

int mount_make_read_only(int mount_fd)
{
	struct mount_attr change = { .attr_set = MOUNT_ATTR_RDONLY };

	if (mount_setattr(mount_fd, "", AT_EMPTY_PATH, &change, sizeof(change)) < 0)
		return fail_errno(last_error(), "cannot make a mount of the jail read-only");
	return 0;
}

int mount_find(int root_fd, const char *path)
{
	return open_beneath(root_fd, path + 1, O_PATH | O_NOFOLLOW, 0);
}

/* A type never changes, so the daemon need not be asked. */
static bool is_folder(int fd)
{
	struct statx known;

	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &known) == 0 &&
	       S_ISDIR(known.stx_mode);
}

/* Opens @path after making it a folder, or anything but a folder. */
static int make_place(int root_fd, const char *path, bool folder)
{
	auto_close int fd = mount_find(root_fd, path);
	if (streq(path, "/") || (fd >= 0 && is_folder(fd) == folder))
		return take_fd(&fd);

	auto_free char *parent = path_parent(path);
	auto_close int parent_fd = make_place(root_fd, parent, true);
	const char *name = path_name(path);
	if (parent_fd < 0)
		return parent_fd;
	if (fd >= 0 && unlinkat(parent_fd, name, folder ? 0 : AT_REMOVEDIR) < 0)
		return last_error();
	if ((folder ? mkdirat(parent_fd, name, 0755) : mknodat(parent_fd, name, S_IFREG | 0600, 0)) < 0)
		return last_error();
	return open_beneath(parent_fd, name, O_PATH | O_NOFOLLOW, 0);
}

static int attach(int root_fd, const char *path, int mount_fd)
{
	auto_close int place = mount_fd < 0 ? mount_fd : make_place(root_fd, path, is_folder(mount_fd));
	int r = place;

	if (place >= 0)
		r = or_errno(move_mount(mount_fd, "", place, "",
					MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH));
	return r < 0 ? fail_errno(r, "cannot mount '%s' in the jail", path) : 0;
}

int mount_attach(int root_fd, const char *path, int mount_fd)
{
	auto_close int owned = mount_fd;

	return attach(root_fd, path, owned);
}

int mount_tmpfs(int root_fd, const char *path, const char *options)
{
	auto_close int fd = mount_new("tmpfs", options, MOUNT_ATTR_NODEV);
	int r = attach(root_fd, path, fd);

	return r < 0 ? r : take_fd(&fd);
}

int mount_link(int root_fd, const char *path, const char *target)
{
	auto_close int present = mount_find(root_fd, path);
	if (present >= 0)
		return 0;

	auto_free char *parent = path_parent(path);
	auto_close int parent_fd = make_place(root_fd, parent, true);
	int r = parent_fd < 0 ? parent_fd : or_errno(symlinkat(target, parent_fd, path_name(path)));
	return r < 0 ? fail_errno(r, "cannot make the link '%s' in the jail", path) : 0;
}
