#include "lib/base/dead_mounts.h"

#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <signal.h>
#include <sys/statfs.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/base/strings.h"

#define TIMEOUT_MS 1000
#define MAX_LINKS 40

static struct {
	bool is_listed;
	struct strings all;
	struct strings remote;
	struct strings asked;
	struct strings dead;
} mounts;

static void list_mounts(void)
{
	static const char *const types[] = { "fuse", "nfs", "cifs",   "smb",   "9p",
					     "ceph", "afs", "lustre", "autofs" };
	FILE *table = mounts.is_listed ? NULL : setmntent("/proc/self/mounts", "re");

	mounts.is_listed = true;
	for (const struct mntent *entry; table && (entry = getmntent(table));) {
		strings_add(&mounts.all, entry->mnt_dir);
		for (size_t i = 0; i < countof(types); i++)
			if (after_prefix(entry->mnt_type, types[i]))
				strings_add(&mounts.remote, entry->mnt_dir);
	}
	if (table)
		endmntent(table);
}

/* A child asks, since not even a kill ends every wait for a file system. It keeps no stream open for that
 * reason. */
static bool answers(const char *path)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	auto_close int read_end = ends[0];
	const pid_t child = fork();
	if (child == 0) {
		struct statfs st;

		process_silence(STDIN_FILENO, STDERR_FILENO);
		process_close_others(ends[1]);
		_exit(statfs(path, &st) < 0);
	}
	close(ends[1]);
	if (child < 0)
		return false;
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ read_end, POLLIN }, 1, TIMEOUT_MS)) <= 0) {
		kill(child, SIGKILL);
		return false;
	}
	process_wait(child);
	return true;
}

bool mount_is_dead(const char *path)
{
	list_mounts();
	if (strings_has(&mounts.remote, path) && !strings_has(&mounts.asked, path)) {
		strings_add(&mounts.asked, path);
		if (!answers(path)) {
			strings_add(&mounts.dead, path);
			notice("warning: the mount '%s' does not answer, so the run goes without it", path);
		}
	}
	return strings_has(&mounts.dead, path);
}

bool folder_holds_mounts(const char *path)
{
	list_mounts();
	strings_foreach(mount, &mounts.all)
		if (path_below(*mount, path) && !streq(*mount, path))
			return true;
	return false;
}

static bool leads_into_dead_mount(const char *path, const char *needed, int links_left)
{
	for (const char *end = path; *end && links_left;) {
		end = strchrnul(end + 1, '/');

		auto_free char *part = xstrndup(path, end - path);
		auto_free char *target = NULL;
		if (needed && !path_below(needed, part) ? mount_is_dead(part)
							: strings_has(&mounts.dead, part))
			return true;
		if (read_link(AT_FDCWD, part, &target) < 0)
			continue;

		auto_free char *folder = path_parent(part);
		auto_free char *rest = xformat("%s%s", target, end);
		auto_free char *next = path_absolute(folder, rest);
		return leads_into_dead_mount(next, needed, links_left - 1);
	}
	return false;
}

bool path_in_dead_mount(const char *path)
{
	return mounts.dead.count && leads_into_dead_mount(path, NULL, MAX_LINKS);
}

bool path_meets_dead_mount(const char *path, const char *needed)
{
	list_mounts();
	return mounts.remote.count && leads_into_dead_mount(path, needed, MAX_LINKS);
}

static void leave_dead_mounts(const char *name, const char *value)
{
	auto_strings struct strings parts = { 0 };
	auto_buf struct buf rest = { 0 };
	bool has_dead = false;

	strings_split(&parts, value, ":");
	strings_foreach(part, &parts) {
		if (**part == '/' && path_meets_dead_mount(*part, "/"))
			has_dead = true;
		else
			buf_printf(&rest, "%s%s", rest.length ? ":" : "", *part);
	}
	if (has_dead && rest.length)
		setenv(name, buf_text(&rest), true);
	else if (has_dead)
		unsetenv(name);
}

void environment_leave_dead_mounts(const char *home, const char *project)
{
	auto_strings struct strings variables = { 0 };

	list_mounts();
	strings_foreach(mount, &mounts.remote)
		if (path_below(home, *mount) || path_below(project, *mount))
			strings_add(&mounts.asked, *mount);
	for (char **variable = environ; mounts.remote.count && *variable; variable++)
		if (strstr(*variable, "=/") && !after_prefix(*variable, "OLDPWD=") &&
		    !after_prefix(*variable, "XDG_STATE_HOME="))
			strings_add(&variables, *variable);
	strings_foreach(variable, &variables) {
		char *value = *variable;
		const char *name = strsep(&value, "=");

		leave_dead_mounts(name, value);
	}
}
