#include "launcher/jail/limits.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/policy/policy.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
/* The jail lives one level below its limits, so that its own cgroup namespace cannot reach them. */
#define LEAF "jail"
/* Init and the first leader. */
#define OWN_PROCESSES 2

static void read_words(const char *folder, const char *name, const char *separators, struct strings *out)
{
	auto_free char *path = path_join(folder, name);
	auto_buf struct buf text = { 0 };

	if (read_file(AT_FDCWD, path, 1 << 16, &text) == 0)
		strings_split(out, buf_text(&text), separators);
}

static char *own_cgroup(void)
{
	auto_strings struct strings lines = { 0 };

	read_words("/proc/self", "cgroup", "\n", &lines);
	strings_foreach(line, &lines)
		if (after_prefix(*line, "0::/"))
			return path_absolute(CGROUP_ROOT, after_prefix(*line, "0::/"));
	return NULL;
}

static bool is_delegated(const char *cgroup, const char *controller)
{
	auto_free char *members = path_join(cgroup, "cgroup.procs");
	auto_strings struct strings controllers = { 0 };

	read_words(cgroup, "cgroup.subtree_control", " \n", &controllers);
	return strings_has(&controllers, controller) && access(cgroup, W_OK) == 0 &&
	       access(members, W_OK) == 0;
}

char *limits_find_delegated(const char *controller)
{
	auto_free char *cgroup = own_cgroup();

	for (; cgroup && path_below(cgroup, CGROUP_ROOT); *strrchr(cgroup, '/') = '\0')
		if (is_delegated(cgroup, controller))
			return take(cgroup);
	return NULL;
}

static int write_setting(const struct limits *limits, const char *name, int64_t value)
{
	auto_free char *path = path_join(limits->cgroup, name);
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dprintf(fd, "%" PRId64, value) < 0)
		return fail_errno(last_error(), "cannot enforce the limits: cannot write '%s'", path);
	return 0;
}

int limits_refuse(const char *controller)
{
	int r = fail(-ENOTSUP, "cannot enforce --%s: no cgroup v2 with the %s controller is delegated to you",
		     controller, controller);

	hint("under systemd, start cowl with: systemd-run --user --scope cowl run ...");
	return r;
}

static int make_cgroup(struct limits *limits, const char *parent)
{
	limits->cgroup = xformat("%s/cowl-%d", parent, getpid());

	auto_free char *leaf = path_join(limits->cgroup, LEAF);
	int r = make_folders(AT_FDCWD, leaf, 0755);
	if (r < 0)
		return fail_errno(r, "cannot enforce the limits: cannot make the cgroup '%s'", leaf);
	if (limits->pids)
		r = write_setting(limits, "pids.max", limits->pids + OWN_PROCESSES);
	if (r < 0 || !limits->memory)
		return r;

	/* Or the limit would only push the jail into swap. A kernel without swap lacks the file. */
	r = write_setting(limits, "memory.swap.max", 0);
	if (r < 0 && r != -ENOENT)
		return r;
	error_clear();
	return write_setting(limits, "memory.max", limits->memory);
}

int limits_open(const json_t *policy, struct limits *out)
{
	*out = (struct limits){ policy_number(policy, "memory"), policy_number(policy, "pids") };
	if (!out->memory && !out->pids)
		return 0;

	auto_free char *parent = limits_find_delegated(out->memory ? "memory" : "pids");
	if (parent)
		return make_cgroup(out, parent);
	return out->memory ? limits_refuse("memory") : 0;
}

int limits_enter(const struct limits *limits)
{
	return limits->cgroup ? write_setting(limits, LEAF "/cgroup.procs", 0) : 0;
}

/* The kernel exempts the machine's root, under whatever id it appears here. */
static bool process_limit_binds(rlim_t most)
{
	if (setrlimit(RLIMIT_NPROC, &(struct rlimit){ 1, most }) < 0)
		return false;

	pid_t child = fork();
	if (child == 0)
		_exit(EXIT_DONE);
	if (child > 0)
		process_wait(child);
	return child < 0;
}

int limits_hold(const struct limits *limits)
{
	struct rlimit limit;

	if (!limits->pids || limits->cgroup)
		return 0;
	getrlimit(RLIMIT_NPROC, &limit);
	if (limit.rlim_max > (rlim_t)limits->pids + OWN_PROCESSES)
		limit.rlim_max = limits->pids + OWN_PROCESSES;
	limit.rlim_cur = limit.rlim_max;
	if (!process_limit_binds(limit.rlim_max) || setrlimit(RLIMIT_NPROC, &limit) < 0)
		return limits_refuse("pids");
	return 0;
}

void limits_close(struct limits *limits)
{
	auto_free char *cgroup = take(limits->cgroup);
	if (!cgroup)
		return;

	auto_free char *leaf = path_join(cgroup, LEAF);
	auto_strings struct strings events = { 0 };
	read_words(cgroup, "memory.events", "\n", &events);
	strings_foreach(event, &events)
		if (after_prefix(*event, "oom_kill ") && !streq(*event, "oom_kill 0"))
			notice("the jail reached its --memory limit, and the kernel killed a process");
	rmdir(leaf);
	rmdir(cgroup);
}
