#include "launcher/jail/cgroups.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "launcher/jail/mount.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/spawn.h"
#include "lib/base/wire.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define SCOPE_POLL_US 500

void cgroup_read(const char *cgroup, const char *name, const char *separators, struct strings *out)
{
	auto_free char *path = path_join(cgroup, name);
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, path, 1 << 16, &text) == 0)
		strings_split(out, buf_text(&text), separators);
}

char *cgroup_own(void)
{
	auto_strings struct strings lines = { 0 };

	cgroup_read("/proc/self", "cgroup", "\n", &lines);
	strings_foreach(line, &lines)
		if (after_prefix(*line, "0::/"))
			return path_absolute(CGROUP_ROOT, after_prefix(*line, "0::/"));
	return NULL;
}

bool cgroup_is_writable(const char *cgroup)
{
	auto_free char *members = path_join(cgroup, "cgroup.procs");

	return access(cgroup, W_OK) == 0 && access(members, W_OK) == 0;
}

static bool hands_down(const char *cgroup, const char *controller)
{
	auto_strings struct strings controllers = { 0 };

	cgroup_read(cgroup, "cgroup.subtree_control", " \n", &controllers);
	return strings_has(&controllers, controller);
}

char *cgroup_find_delegated(const char *controller)
{
	auto_free char *cgroup = cgroup_own();

	for (; cgroup && path_below(cgroup, CGROUP_ROOT); *strrchr(cgroup, '/') = '\0')
		if (cgroup_is_writable(cgroup) && hands_down(cgroup, controller))
			return take(cgroup);
	return NULL;
}

static bool own_matches(const char *pattern)
{
	auto_free char *cgroup = cgroup_own();

	return cgroup && fnmatch(pattern, cgroup, 0) == 0;
}

bool cgroup_is_login_session(void)
{
	return own_matches(CGROUP_ROOT "/user.slice/user-*.slice/session-*.scope");
}

/* From another pid namespace, the caller's pid would name someone else to the manager. */
static bool has_manager(void)
{
	auto_strings struct strings first = { 0 };

	cgroup_read("/proc/1", "comm", "\n", &first);
	return getenv("XDG_RUNTIME_DIR") && strings_has(&first, "systemd");
}

/* Through busctl, since linking a D-Bus library would slow every start, not only those that need it. */
bool cgroup_ask_for_scope(int seconds)
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	auto_free char *call =
		xformat("busctl --user --timeout=%d call org.freedesktop.systemd1 "
			"/org/freedesktop/systemd1 org.freedesktop.systemd1.Manager "
			"StartTransientUnit ssa(sv)a(sa(sv)) run-cowl-%d-%" PRIx64 ".scope fail "
			"2 PIDs au 1 %d CollectMode s inactive-or-failed 0",
			seconds, getpid(), start, getpid());
	auto_strings struct strings words = { 0 };

	strings_split(&words, call, " ");
	if (!has_manager() ||
	    spawn_run(&(struct spawn){ (const char *const *)words.items,
				       SPAWN_FDS(SPAWN_NULL, SPAWN_NULL, SPAWN_NULL) }) != 0)
		return false;
	/* The answer says only that the move has been queued. */
	while (!own_matches("*/run-cowl-*.scope")) {
		if (clock_ns(CLOCK_MONOTONIC) - start > seconds * NS_PER_SECOND)
			return false;
		usleep(SCOPE_POLL_US);
	}
	return true;
}

/* One that cannot be looked at counts as owned. */
static bool owns_any(int parent_fd, const char *path)
{
	struct stat st;

	if (fstatat(parent_fd, path, &st, 0) < 0 || st.st_uid == geteuid() ||
	    faccessat(parent_fd, path, W_OK, 0) == 0)
		return true;
	if (st.st_nlink <= 2)
		return false;

	int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	bool owns = !folder;
	for (const struct dirent *entry; !owns && (entry = readdir(folder));)
		owns = entry->d_type == DT_DIR && name_is_valid(entry->d_name) && owns_any(fd, entry->d_name);
	if (folder)
		closedir(folder);
	return owns;
}

bool cgroup_owns_version_1(void)
{
	auto_strings struct strings lines = { 0 };

	cgroup_read("/proc/self", "cgroup", "\n", &lines);
	strings_foreach(line, &lines) {
		char *path = *line;

		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		/* A hierarchy that has only a name controls nothing. */
		if (!path || !*controllers || after_prefix(controllers, "name="))
			continue;

		auto_free char *folder = xformat(CGROUP_ROOT "/%s%s", controllers, path);
		if (owns_any(AT_FDCWD, folder))
			return true;
	}
	return false;
}

/* It makes the same mount as the jail could, so the host's own mounts do not matter. */
bool cgroup_owns_version_2(void)
{
	const int fd = mount_new("cgroup2", "", 0);
	if (fd < 0)
		return false;

	const bool owns = owns_any(fd, ".");
	/* Taking a mount down takes a millisecond or two. */
	wire_abandon(&(struct wire_fds){ { fd }, 1 });
	return owns;
}
