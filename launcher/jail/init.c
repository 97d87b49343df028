#include "launcher/jail/init.h"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "launcher/jail/command_leader.h"
#include "launcher/jail/disk_guard.h"
#include "launcher/jail/mount_tree.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/confine/confine.h"
#include "lib/policy/policy.h"

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Or uid 0 would get them all back by executing anything. */
	int r = prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED);
	int capability = 0;
	while (r == 0)
		r = prctl(PR_CAPBSET_DROP, capability++);
	/* EINVAL comes after the last one that the kernel knows. */
	if (errno != EINVAL || capability <= CAP_SETFCAP || syscall(SYS_capset, &header, none) < 0)
		return fail_errno(last_error(), "cannot drop the jail's capabilities");
	return 0;
}

static int confine_strictly(const struct layout *layout)
{
	auto_strings struct strings readable = { 0 };
	auto_strings struct strings writable = { 0 };

	strings_add(&readable, "/");
	strings_split(&writable, "/dev /run /tmp /var/tmp", " ");
	strings_foreach(root, &layout->roots)
		strings_add(&writable, *root);
	return confine(&(struct confinement){ CALLS_STRICT_JAIL, &readable, &writable, .scoped = true });
}

/* Each stage needs the rights that the next one takes away. */
static int prepare(const struct jail_plan *plan, int root_fd, int wire_fd)
{
	bool strict = policy_flag(plan->policy, "strict");
	struct mount_tree tree;

	int r = mount_tree_prepare(plan, &tree);
	/* The usual filter allows mounts, so it can load while the daemon starts. */
	if (r == 0 && !strict)
		r = confine(&(struct confinement){ CALLS_JAIL, .scoped = true });
	if (r == 0)
		r = mount_tree_finish(plan, &tree, root_fd);
	if (r < 0)
		return r;

	/* This is a copy of a process of the host, so commands must not look into it. */
	process_close_others(wire_fd);
	process_title_set("cowl-init");
	process_wipe_environment();
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(last_error(), "cannot shield the jail's first process");

	r = process_silence(STDIN_FILENO, STDERR_FILENO);
	if (r == 0)
		r = drop_capabilities();
	if (r == 0)
		r = limits_hold(plan->limits);
	return r == 0 && strict ? confine_strictly(plan->layout) : r;
}

static void admit(int client_fd)
{
	static unsigned admitted;
	pid_t leader = fork();

	if (leader == 0) {
		process_close_others(client_fd);
		leader_main(client_fd, admitted == 0);
	}
	admitted++;
	if (leader < 0)
		wire_send_error(client_fd, fail_errno(last_error(), "cannot start a process in the jail"));
}

/* Only once, since many programs take a second signal as the order to skip their clean-up. */
static void terminate_all(void)
{
	static bool is_done;

	if (!is_done)
		kill(-1, SIGTERM);
	kill(-1, SIGCONT);
	is_done = true;
}

/* Returns when init has no child left. The alarm is for a supervisor that dies meanwhile. */
static int await_leftovers(int wire_fd, int64_t grace_ms)
{
	signal(SIGALRM, _exit);
	alarm(grace_ms / 1000 + 1);
	while (wait(NULL) >= 0 || errno == EINTR)
		;
	return wire_send_new(wire_fd, json_object(), NULL);
}

static int serve(int wire_fd)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;
	int r = wire_receive(wire_fd, &request, &fds);

	if (r == 0 && fds.count) {
		admit(fds.items[0]);
	} else if (r == 0) {
		terminate_all();
		if (json_object_get(request, "grace"))
			r = await_leftovers(wire_fd, json_get_integer(request, "grace"));
	}
	return r;
}

static int await_request(int wire_fd, int64_t keep_free)
{
	for (;;) {
		const int wait_ms = keep_free ? disk_guard_look(keep_free) : -1;

		if (wait_ms == -ENOSPC) {
			wire_send_error(wire_fd, wait_ms);
			return wait_ms;
		}
		if (poll(&(struct pollfd){ wire_fd, POLLIN }, 1, wait_ms) > 0)
			return 0;
	}
}

void init_main(const struct jail_plan *plan, int root_fd, int wire_fd)
{
	/* Under --disk, /tmp is in memory. */
	const int64_t keep_free = policy_number(plan->policy, "disk") ? 0 : plan->limits->keep_free;
	int r = prepare(plan, root_fd, wire_fd);

	if (r < 0) {
		wire_send_error(wire_fd, r);
		_exit(EXIT_RUN_FAILED);
	}
	/* The kernel then reaps the orphans. */
	signal(SIGCHLD, SIG_IGN);
	for (r = wire_send_new(wire_fd, json_object(), NULL); r == 0;)
		r = await_request(wire_fd, keep_free) ?: serve(wire_fd);
	_exit(EXIT_DONE);
}
