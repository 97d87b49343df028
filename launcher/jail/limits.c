#include "launcher/jail/limits.h"

#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "launcher/jail/cgroups.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/policy/default_limits.h"
#include "lib/policy/policy.h"

/* The jail lives one level below its limits, so that its own cgroup namespace cannot reach them. */
#define LEAF "jail"
#define NAME_PREFIX "cowl-"
/* Init and the first leader. */
#define OWN_PROCESSES 2
/* When the machine runs out of memory, the jail's processes count as half of it larger than they are. */
#define KILL_PREFERENCE 500
/* For systemd's answer. A default is not worth a long wait, but a busy machine must not fail a run. */
#define SECONDS_FOR_DEFAULT 2
#define SECONDS_FOR_ASKED 25

static struct limit choose_limit(const json_t *policy, const char *key)
{
	const int64_t value = policy_number(policy, key);

	return (struct limit){ value ?: default_limit(key), .is_asked_for = value != 0 };
}

static int refuse(const char *controller)
{
	int r = fail(-ENOTSUP, "cannot enforce --%s: no cgroup v2 with the %s controller is delegated to you",
		     controller, controller);

	hint("cowl gets one from your systemd, if 'systemctl --user status' and 'busctl --user' work");
	return r;
}

static char *find_parent(const char *controller, bool is_asked)
{
	char *parent = cgroup_find_delegated(controller);

	if (!parent && (is_asked || cgroup_is_login_session()) &&
	    cgroup_ask_for_scope(is_asked ? SECONDS_FOR_ASKED : SECONDS_FOR_DEFAULT))
		parent = cgroup_find_delegated(controller);
	return parent;
}

int limits_check_memory(void)
{
	auto_free char *parent = find_parent("memory", true);

	return parent ? 0 : refuse("memory");
}

static int64_t read_limit(const char *cgroup, const char *name)
{
	auto_strings struct strings words = { 0 };

	cgroup_read(cgroup, name, " \n", &words);
	return words.count && !streq(words.items[0], "max") ? strtoll(words.items[0], NULL, 10) : INT64_MAX;
}

/* A default must not take the jail out of limits that someone has put on cowl. systemd limits the processes
 * of every unit, so that limit comes along instead. */
static bool would_leave_limits(struct limits *limits, const char *parent)
{
	static const char *const names[] = { "memory.max", "memory.high", "cpu.max" };
	auto_free char *cgroup = cgroup_own();

	for (; cgroup && strlen(cgroup) > strlen(parent); *strrchr(cgroup, '/') = '\0') {
		for (size_t i = 0; i < countof(names); i++)
			if (read_limit(cgroup, names[i]) != INT64_MAX)
				return true;

		const int64_t pids = read_limit(cgroup, "pids.max");
		limits->pids.value = MIN(limits->pids.value, pids);
	}
	return false;
}

static int write_number(int folder_fd, const char *path, int64_t value)
{
	auto_close int fd = openat(folder_fd, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || dprintf(fd, "%" PRId64, value) < 0 ? last_error() : 0;
}

static int write_setting(const struct limits *limits, const char *name, int64_t value)
{
	auto_free char *path = path_join(limits->cgroup, name);

	return write_number(AT_FDCWD, path, value);
}

static void make_cgroup(struct limits *limits, const char *parent)
{
	auto_free char *cgroup = xformat("%s/" NAME_PREFIX "%d", parent, getpid());
	auto_free char *leaf = path_join(cgroup, LEAF);

	if (make_folders(AT_FDCWD, leaf, 0755) < 0)
		return;
	limits->cgroup = take(cgroup);
	/* Any that the jail made would keep its own from being removed. */
	write_setting(limits, "cgroup.max.descendants", 1);
	limits->pids.is_in_cgroup =
		write_setting(limits, "pids.max", limits->pids.value + OWN_PROCESSES) == 0;

	/* Or the limit would only push the jail into swap. A kernel without swap lacks the file. */
	int r = write_setting(limits, "memory.swap.max",
			      limits->memory.is_asked_for ? 0 : machine_memory() / 8);
	limits->memory.is_in_cgroup =
		(r == 0 || r == -ENOENT) && write_setting(limits, "memory.max", limits->memory.value) == 0;
}

int limits_open(const json_t *policy, struct limits *limits)
{
	limits->memory = choose_limit(policy, "memory");
	limits->pids = choose_limit(policy, "pids");
	limits->owns_version_1 = cgroup_owns_version_1();

	const bool is_asked = limits->memory.is_asked_for || limits->pids.is_asked_for;
	auto_free char *parent =
		find_parent(is_asked && !limits->memory.is_asked_for ? "pids" : "memory", is_asked);
	if (parent && (is_asked || !would_leave_limits(limits, parent))) {
		make_cgroup(limits, parent);
	} else {
		/* Even with no limits, a cgroup of its own keeps the jail from the user's other processes. */
		auto_free char *own = cgroup_own();

		if (own && cgroup_is_writable(own))
			make_cgroup(limits, own);
	}
	return limits->memory.is_asked_for && !limits->memory.is_in_cgroup ? refuse("memory") : 0;
}

/* A process that is born in a cgroup is spared the move, which waits some 10 ms for every processor. */
pid_t limits_fork(struct limits *limits)
{
	auto_free char *leaf = limits->cgroup ? path_join(limits->cgroup, LEAF) : NULL;
	auto_close int fd = leaf ? open(leaf, O_PATH | O_CLOEXEC) : -EBADF;
	struct clone_args args = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = fd };
	pid_t pid = fd < 0 ? -1 : (pid_t)syscall(SYS_clone3, &args, sizeof(args));

	limits->is_entered = pid >= 0;
	/* The filters of containers refuse clone3(). */
	return pid < 0 ? fork() : pid;
}

int limits_enter(struct limits *limits)
{
	if (!limits->cgroup || limits->is_entered)
		return 0;

	int r = write_setting(limits, LEAF "/cgroup.procs", 0);
	limits->is_entered = r == 0;
	if (r < 0 && limits->memory.is_asked_for)
		return fail_errno(r, "cannot enforce --memory: cannot enter the cgroup '%s'", limits->cgroup);
	return 0;
}

int limits_shield_host(const struct limits *limits, int proc_fd)
{
	write_number(proc_fd, "self/oom_score_adj", KILL_PREFERENCE);
	if (!limits->owns_version_1 && (limits->is_entered || !cgroup_owns_version_2()))
		return 0;

	/* Cgroups can be mounted only by whoever has made a cgroup namespace. */
	int r = write_number(proc_fd, "sys/user/max_cgroup_namespaces", 0);
	return r < 0 ? fail_errno(r, "cannot keep the jail from your cgroups") : 0;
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
	const rlim_t most = limits->pids.value + OWN_PROCESSES;
	struct rlimit limit;

	if (limits->pids.is_in_cgroup && limits->is_entered)
		return 0;
	getrlimit(RLIMIT_NPROC, &limit);
	limit.rlim_max = MIN(limit.rlim_max, most);
	limit.rlim_cur = limits->pids.is_asked_for ? limit.rlim_max : MIN(limit.rlim_cur, most);
	if ((limits->pids.is_asked_for && !process_limit_binds(limit.rlim_max)) ||
	    setrlimit(RLIMIT_NPROC, &limit) < 0)
		return refuse("pids");
	return 0;
}

static void report_kills(const struct limits *limits)
{
	auto_strings struct strings events = { 0 };

	cgroup_read(limits->cgroup, "memory.events", "\n", &events);
	if (!events.count || strings_has(&events, "oom_kill 0"))
		return;
	if (strings_has(&events, "oom 0"))
		notice("the machine ran out of memory, and the kernel killed a process of the jail");
	else if (limits->memory.is_asked_for)
		notice("the jail reached its --memory limit, and the kernel killed a process");
	else
		notice("the jail took three quarters of the memory, and the kernel killed a process; "
		       "'--memory SIZE' sets another limit");
}

/* Also those that killed supervisors have left. One that has processes cannot be removed. */
static void remove_cgroups(const char *parent)
{
	auto_strings struct strings names = { 0 };

	list_folder(AT_FDCWD, parent, &names);
	strings_foreach(name, &names) {
		char *end;
		const pid_t owner = (pid_t)strtol(after_prefix(*name, NAME_PREFIX) ?: "", &end, 10);

		if (owner <= 0 || *end || (owner != getpid() && (kill(owner, 0) == 0 || errno != ESRCH)))
			continue;

		auto_free char *cgroup = path_join(parent, *name);
		auto_free char *leaf = path_join(cgroup, LEAF);
		if (rmdir(leaf) == 0)
			rmdir(cgroup);
	}
}

void limits_close(struct limits *limits)
{
	if (!limits->cgroup)
		return;

	auto_free char *parent = path_parent(limits->cgroup);
	report_kills(limits);
	remove_cgroups(parent);
	free_pointer(&limits->cgroup);
}
