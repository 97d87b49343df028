/* Debian has no Linux 5.15, and its 5.10 lacks one call that cowl needs: mount_setattr(), from 5.12.
 * scripts/vm preloads this stand-in there, so that all else can be tried on a kernel older than the baseline.
 * The old call works only on a mount that is attached, so the flags of any other wait until it is. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_DESCRIPTORS 1024

/* For read-only, nosuid, nodev and noexec, the bits of all three interfaces are the same. */
#define SHARED_BITS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)

static unsigned long waiting[MOST_DESCRIPTORS];

static int add_flags(const char *path, unsigned long flags)
{
	struct statvfs present;

	if (statvfs(path, &present) < 0)
		return -1;
	return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | flags | (present.f_flag & SHARED_BITS), NULL);
}

static int add_flags_below(int fd, unsigned long flags)
{
	char link[32], top[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (add_flags(link, flags) < 0 || readlink(link, top, sizeof(top) - 1) < 0)
		return -1;

	const size_t length = strlen(top);
	FILE *table = setmntent("/proc/self/mounts", "re");
	for (const struct mntent *entry; table && (entry = getmntent(table));)
		if (strncmp(entry->mnt_dir, top, length) == 0 && entry->mnt_dir[length] == '/')
			add_flags(entry->mnt_dir, flags);
	return table && endmntent(table) ? 0 : -1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int mount_setattr(int fd, const char *path, unsigned flags, struct mount_attr *change, size_t size)
{
	if (add_flags_below(fd, change->attr_set) == 0)
		return 0;
	if (errno != EINVAL || fd >= MOST_DESCRIPTORS)
		return -1;
	waiting[fd] = change->attr_set;
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int move_mount(int fd, const char *from, int to_fd, const char *to, unsigned flags)
{
	const int result = (int)syscall(SYS_move_mount, fd, from, to_fd, to, flags);
	if (result < 0 || fd < 0 || fd >= MOST_DESCRIPTORS || !waiting[fd])
		return result;

	const unsigned long wanted = waiting[fd];
	waiting[fd] = 0;
	return add_flags_below(fd, wanted);
}
