#include "launcher/jail/namespaces.h"

#include <sched.h>
#include <sys/mount.h>

#include "launcher/jail/mount.h"
#include "launcher/jail/remedy.h"
#include "lib/base/error.h"
#include "lib/base/io.h"

static int write_own(const char *name, const char *text)
{
	auto_free char *path = xformat("/proc/self/%s", name);
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? last_error() : write_all(fd, text, strlen(text));
}

int namespaces_enter(bool with_network)
{
	auto_free char *users = xformat("%u %u 1", geteuid(), geteuid());
	auto_free char *groups = xformat("%u %u 1", getegid(), getegid());
	int flags =
		CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

	int r = or_errno(unshare(flags | (with_network ? CLONE_NEWNET : 0)));
	if (r == 0)
		r = write_own("setgroups", "deny");
	if (r == 0)
		r = write_own("uid_map", users);
	if (r == 0)
		r = write_own("gid_map", groups);
	/* What the host mounts later would arrive writable. */
	if (r == 0)
		r = or_errno(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	if (r == -ENOSPC)
		return remedy_namespaces(fail(r, "this machine allows no more user namespaces"));
	return r < 0 ? remedy_namespaces(fail_errno(r, "this machine refuses user namespaces")) : 0;
}

int namespaces_open_fuse(void)
{
	int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	return fd < 0 ? remedy_fuse(fail_errno(last_error(), "cannot open /dev/fuse")) : fd;
}

int namespaces_mount_fuse(int *ret_device_fd, int *ret_mount_fd)
{
	auto_close int device_fd = namespaces_open_fuse();
	if (device_fd < 0)
		return device_fd;

	auto_free char *options = xformat(
		"source=cowl,subtype=cowl,fd=%d,rootmode=40000,user_id=%u,group_id=%u,default_permissions",
		device_fd, geteuid(), getegid());
	int mount_fd = mount_new("fuse", options, MOUNT_ATTR_NODEV);
	if (mount_fd == -EPERM || mount_fd == -EACCES)
		return remedy_namespaces(fail_errno(mount_fd, "cannot mount FUSE in a user namespace"));
	if (mount_fd < 0)
		return remedy_fuse(fail_errno(mount_fd, "cannot mount /dev/fuse"));
	*ret_device_fd = take_fd(&device_fd);
	*ret_mount_fd = mount_fd;
	return 0;
}

int namespaces_mount_proc(void)
{
	int fd = mount_new("proc", "", MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);

	return fd < 0 ? remedy_proc(fail_errno(fd, "cannot mount the jail's /proc")) : fd;
}
