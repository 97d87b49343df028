#include "launcher/jail/mount_tree.h"

#include <dirent.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "launcher/jail/mount.h"
#include "launcher/jail/namespaces.h"
#include "launcher/jail/system_files.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/policy.h"

#define READ_ONLY (MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)

static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
				       "/dev/random", "/dev/urandom", "/dev/tty" };
/* Not /dev/dri/card*, which drives the screen. */
static const char gpu_devices[] = "/dev/{dri/renderD*,nvidia*,kfd,dxg,accel}";
static const char *const device_links[][2] = {
	{ "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" }, { "stdout", "/proc/self/fd/1" },
	{ "stderr", "/proc/self/fd/2" }, { "ptmx", "pts/ptmx" },
};
/* Root needs no capability to write to these. */
static const char *const kernel_controls[] = { "/proc/sys", "/proc/sysrq-trigger", "/proc/irq",
					       "/proc/bus", "/proc/acpi",          "/proc/fs",
					       "/proc/scsi" };

/* A device still works through a read-only mount; its owner and mode cannot be changed. */
static int add_device(int root_fd, const char *path)
{
	return mount_attach(root_fd, path, mount_copy(AT_FDCWD, path, MOUNT_ATTR_RDONLY));
}

static int add_gpu(int root_fd)
{
	auto_with(globfree) glob_t found = { 0 };
	int r = 0;

	if (glob(gpu_devices, GLOB_BRACE, NULL, &found) != 0)
		return fail(-ENODEV, "cannot honour --gpu: this machine has none of %s", gpu_devices);
	for (size_t i = 0; r == 0 && i < found.gl_pathc; i++)
		r = add_device(root_fd, found.gl_pathv[i]);
	return r;
}

static int add_dev(const struct jail_plan *plan, int root_fd)
{
	auto_close int dev_fd = mount_tmpfs(root_fd, "/dev", "mode=755");
	if (dev_fd < 0)
		return dev_fd;

	int r = or_errno(mkdirat(dev_fd, "shm", 01777));
	for (size_t i = 0; r == 0 && i < countof(device_links); i++)
		r = or_errno(symlinkat(device_links[i][1], dev_fd, device_links[i][0]));
	if (r < 0)
		return fail_errno(r, "cannot fill the jail's /dev");
	for (size_t i = 0; r == 0 && i < countof(devices); i++)
		r = add_device(root_fd, devices[i]);
	if (r == 0)
		r = mount_attach(root_fd, "/dev/pts", mount_new("devpts", "ptmxmode=666,mode=620", 0));
	return r == 0 && policy_flag(plan->policy, "gpu") ? add_gpu(root_fd) : r;
}

/* Each process of the jail takes a pid of the host too, so going on from the host's repeats none of an
 * earlier run, which a lock file may still name. Not every kernel has the setting. */
static void continue_pids(int proc_fd, pid_t last_pid)
{
	auto_close int fd = openat(proc_fd, "sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		dprintf(fd, "%d", last_pid);
}

static int add_proc(const struct jail_plan *plan, int root_fd)
{
	auto_close int proc_fd = namespaces_mount_proc();
	if (proc_fd < 0)
		return proc_fd;

	continue_pids(proc_fd, plan->last_pid);
	int r = limits_shield_host(plan->limits, proc_fd)
			?: mount_attach(root_fd, "/proc", take_fd(&proc_fd));

	/* For root alone, since a sandbox within the jail can mount no /proc of its own after this. */
	for (size_t i = 0; r == 0 && geteuid() == 0 && i < countof(kernel_controls); i++) {
		auto_close int fd = mount_find(root_fd, kernel_controls[i]);

		if (fd != -ENOENT)
			r = mount_attach(root_fd, kernel_controls[i], mount_copy(fd, "", READ_ONLY));
	}
	return r;
}

static int add_sys(const struct jail_plan *plan, int root_fd)
{
	/* A new one lists the jail's network devices, but takes a network namespace and an unmasked /sys. */
	int fd = mount_new("sysfs", "ro", READ_ONLY | MOUNT_ATTR_NOEXEC);

	if (fd < 0)
		fd = mount_copy(AT_FDCWD, "/sys", READ_ONLY);
	return mount_attach(root_fd, "/sys", fd == -ENOENT ? mount_new("tmpfs", "", READ_ONLY) : fd);
}

static int add_clipboard_programs(int root_fd)
{
	int r = 0;

	for (const char *const *name = inside_clipboard_programs; r == 0 && *name; name++) {
		auto_free char *path = path_join(INSIDE_BIN, *name);

		r = mount_link(root_fd, path, path_name(INSIDE_PROGRAM));
	}
	return r;
}

static int add_channel(const struct jail_plan *plan, int root_fd)
{
	auto_free char *program = install_program("cowl");
	auto_free char *hooks = install_data("hooks");
	auto_close int folder_fd = mount_tmpfs(root_fd, INSIDE_FOLDER, "mode=755");
	if (folder_fd < 0)
		return folder_fd;

	int r = mount_attach(root_fd, INSIDE_PROGRAM, mount_copy(AT_FDCWD, program, READ_ONLY));
	if (r == 0)
		r = mount_attach(root_fd, INSIDE_HOOKS, mount_copy(AT_FDCWD, hooks, READ_ONLY));
	if (r == 0)
		r = add_clipboard_programs(root_fd);
	if (r == 0)
		r = inside_listen(plan->inside, folder_fd);
	return r < 0 ? r : mount_make_read_only(folder_fd);
}

static int add_gate(const struct jail_plan *plan, int root_fd, int run_fd)
{
	auto_close int folder_fd = mount_tmpfs(root_fd, GATE_FOLDER, "mode=755");
	int r = folder_fd < 0 ? folder_fd : gate_enter(plan->gate, run_fd, folder_fd);

	return r < 0 ? r : mount_make_read_only(folder_fd);
}

static int add_run(const struct jail_plan *plan, int root_fd)
{
	auto_free char *runtime = xformat("user/%u", geteuid());
	auto_close int run_fd = mount_tmpfs(root_fd, "/run", "mode=755");
	if (run_fd < 0)
		return run_fd;

	int r = make_folders(run_fd, runtime, 0700);
	if (r < 0)
		return fail_errno(r, "cannot fill the jail's /run");
	r = add_channel(plan, root_fd);
	return r < 0 ? r : add_gate(plan, root_fd, run_fd);
}

static const struct {
	const char *path;
	int (*add)(const struct jail_plan *plan, int root_fd);
} staged[] = { { "/proc", add_proc }, { "/dev", add_dev }, { "/sys", add_sys }, { "/run", add_run } };

/* Returns an unattached mount for the session's folder @name. */
static int open_scratch(const struct jail_plan *plan, const char *name)
{
	auto_free char *path = path_join(plan->session->path, name);
	int64_t disk = policy_number(plan->policy, "disk");

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return last_error();
	if (!disk)
		return chmod(path, 01777) < 0 ? last_error() : mount_copy(AT_FDCWD, path, MOUNT_ATTR_NODEV);

	/* Nothing could hold a plain folder to the limit. */
	int64_t quarter_of_memory = sysconf(_SC_PHYS_PAGES) / 4 * (int64_t)sysconf(_SC_PAGESIZE);
	auto_free char *options = xformat("mode=1777,size=%" PRId64, MIN(disk, quarter_of_memory));
	return mount_new("tmpfs", options, MOUNT_ATTR_NODEV);
}

static int add_scratch(const struct jail_plan *plan, int root_fd, const char *path, int *mount_fd)
{
	return layout_serves(plan->layout, path) ? 0 : mount_attach(root_fd, path, take_fd(mount_fd));
}

/* The kernel refuses an overlay of a folder with mounts in it, and of some file systems. */
static int open_mirror(const struct part *part, int empty_fd)
{
	int fd = part->may_hold_sockets ? mount_overlay(part->path, empty_fd, READ_ONLY) : -EINVAL;

	return fd < 0 ? mount_copy(AT_FDCWD, part->path, READ_ONLY) : fd;
}

/* Where that is refused, the mirror beneath stays. */
static int add_overlay(int root_fd, const struct part *part, int empty_fd)
{
	int fd = mount_overlay(part->path, empty_fd, READ_ONLY);

	return fd < 0 ? 0 : mount_attach(root_fd, part->path, fd);
}

static int add_part(int root_fd, const struct part *part, int view_fd, int empty_fd)
{
	switch (part->kind) {
	case PART_VIEW:
		return mount_attach(root_fd, part->path, view_fd);
	case PART_LINK:
		return mount_link(root_fd, part->path, part->target);
	case PART_MASK:
		return mount_attach(root_fd, part->path, mount_new("tmpfs", "mode=755", MOUNT_ATTR_NODEV));
	case PART_OVERLAY:
		return add_overlay(root_fd, part, empty_fd);
	default:
		return mount_attach(root_fd, part->path, open_mirror(part, empty_fd));
	}
}

/* Copies the views while nothing hides them. One that does not exist, such as a missing home, is left out. */
static int *copy_views(const struct layout *layout, int root_fd)
{
	int *views = xalloc(sizeof(int) * (layout->part_count + 1));

	for (size_t i = 0; i < layout->part_count; i++) {
		if (layout->parts[i].kind != PART_VIEW)
			continue;

		auto_close int fd = mount_find(root_fd, layout->parts[i].path);
		views[i] = fd < 0 ? fd : mount_copy(fd, "", 0);
	}
	return views;
}

int mount_tree_prepare(const struct jail_plan *plan, struct mount_tree *ret)
{
	struct mount_tree tree = { .tmp_fd = open_scratch(plan, "tmp"),
				   .var_tmp_fd = open_scratch(plan, "var-tmp") };
	/* The stage must hang somewhere, and this folder has been copied by now. */
	auto_free char *place = path_join(plan->session->path, "tmp");

	if (tree.tmp_fd == -ENOSYS)
		return fail(-ENOSYS, "this kernel lacks mount_setattr(); cowl needs Linux 5.15 or later");
	if (tree.tmp_fd < 0 || tree.var_tmp_fd < 0)
		return fail_errno(MIN(tree.tmp_fd, tree.var_tmp_fd), "cannot prepare the jail's /tmp in '%s'",
				  place);
	tree.stage_fd = mount_new("tmpfs", "", 0);
	if (tree.stage_fd < 0 || move_mount(tree.stage_fd, "", AT_FDCWD, place, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(last_error(), "cannot mount on '%s'", place);

	int r = 0;
	for (size_t i = 0; r == 0 && i < countof(staged); i++)
		r = staged[i].add(plan, tree.stage_fd);
	*ret = tree;
	return r;
}

/* One listing tells the kernel what many lookups would, each a trip to the daemon. */
static void preload_names(int root_fd, const char *folder)
{
	auto_close int fd = openat(root_fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char names[4096];

	getdents64(fd, names, sizeof(names));
}

static int add_all(const struct jail_plan *plan, struct mount_tree *tree, int root_fd)
{
	const struct layout *layout = plan->layout;
	auto_free int *views = copy_views(layout, root_fd);
	auto_close int empty_fd =
		or_errno(mkdirat(tree->stage_fd, "empty", 0755)) ?: mount_find(tree->stage_fd, "/empty");

	int r = add_scratch(plan, root_fd, "/tmp", &tree->tmp_fd);
	if (r == 0)
		r = add_scratch(plan, root_fd, "/var/tmp", &tree->var_tmp_fd);
	for (size_t i = 0; r == 0 && i < countof(staged); i++)
		r = mount_attach(root_fd, staged[i].path, mount_find(tree->stage_fd, staged[i].path));
	for (size_t i = 0; r == 0 && i < layout->part_count; i++)
		if (views[i] != -ENOENT)
			r = add_part(root_fd, &layout->parts[i], views[i], empty_fd);
	return r < 0 ? r : system_files_add(plan, root_fd);
}

int mount_tree_finish(const struct jail_plan *plan, struct mount_tree *tree, int root_fd)
{
	int r = mount_attach(tree->stage_fd, "/root", or_errno(dup(root_fd)));

	preload_names(root_fd, ".");
	preload_names(root_fd, "var");
	preload_names(root_fd, "var/lib");
	if (r == 0)
		r = add_all(plan, tree, root_fd);
	if (r < 0)
		return r;
	/* This stacks the old root on the new one, from where it is then taken away. */
	if (fchdir(root_fd) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
	    chdir("/") < 0)
		return fail_errno(last_error(), "cannot leave the host's root");
	return 0;
}
