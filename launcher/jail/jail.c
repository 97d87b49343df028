#include "launcher/jail/jail.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "launcher/jail/init.h"
#include "launcher/jail/namespaces.h"
#include "launcher/jail/system_files.h"
#include "lib/base/error.h"
#include "lib/base/process.h"

/* What the builder hands to the supervisor. */
enum {
	HANDED_DEVICE,
	HANDED_ROOT,
	HANDED_NAMESPACE,
	HANDED_MOUNTS,
	HANDED_COUNT
};

/* The supervisor and the builder each stop right after their fork, but the kernel cannot know that. With few
 * processors it would queue the child behind the starting daemon, and leave this one idle. */
static void keep_children_on_this_processor(cpu_set_t *ret_allowed)
{
	const int processor = sched_getcpu();
	cpu_set_t only = { 0 };

	if (processor < 0 || sched_getaffinity(0, sizeof(*ret_allowed), ret_allowed) < 0)
		return;
	CPU_SET(processor, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static int build(const struct jail_plan *plan, const cpu_set_t *processors, int report_fd, int init_fd)
{
	struct wire_fds handed = { .count = HANDED_COUNT };

	/* First, so that the cgroup namespace starts below the limits. */
	int r = limits_enter(plan->limits);
	if (r == 0)
		r = namespaces_enter(gate_wants_namespace(plan->gate));
	if (r == 0)
		r = namespaces_mount_fuse(&handed.items[HANDED_DEVICE], &handed.items[HANDED_ROOT]);
	if (r < 0)
		return r;
	handed.items[HANDED_NAMESPACE] = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	handed.items[HANDED_MOUNTS] = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC);

	pid_t init = fork();
	if (init < 0)
		return fail_errno(last_error(), "cannot start the jail's first process");
	if (init == 0) {
		int root_fd = take_fd(&handed.items[HANDED_ROOT]);

		sched_setaffinity(0, sizeof(*processors), processors);
		/* While any copy is open, requests would wait for a daemon that has died. */
		wire_fds_close(&handed);
		close(report_fd);
		init_main(plan, root_fd, init_fd);
	}

	auto_json json_t *started = json_pack("{si}", "pid", init);
	r = wire_send(report_fd, started, NULL);
	return r < 0 ? r : wire_send(report_fd, started, &handed);
}

static int describe_silence(int error)
{
	return error == -EPIPE ? fail(error, "the jail ended while it was being built") : error;
}

static int receive_start(int report_fd, struct jail *jail, struct wire_fds *ret_fuse)
{
	auto_with(wire_fds_close) struct wire_fds handed = { 0 };
	auto_json json_t *started = NULL;
	auto_json json_t *carrier = NULL;

	int r = wire_receive_reply(report_fd, &started);
	if (r < 0)
		return r;
	jail->init = (pid_t)json_get_integer(started, "pid");
	r = wire_receive(report_fd, &carrier, &handed);
	if (r < 0 || handed.count != HANDED_COUNT)
		return r < 0 ? r : -EPIPE;
	ret_fuse->items[ret_fuse->count++] = take_fd(&handed.items[HANDED_DEVICE]);
	jail->root_fd = fcntl(handed.items[HANDED_ROOT], F_DUPFD_CLOEXEC, 3);
	ret_fuse->items[ret_fuse->count++] = take_fd(&handed.items[HANDED_ROOT]);
	jail->namespace_fd = take_fd(&handed.items[HANDED_NAMESPACE]);
	jail->mounts_fd = take_fd(&handed.items[HANDED_MOUNTS]);
	return 0;
}

int jail_start(const struct jail_plan *plan, struct jail *jail, struct wire_fds *ret_fuse)
{
	int report[2];
	int wire[2];

	/* Init becomes our child when the builder exits. */
	if (wire_pair(report) < 0 || wire_pair(wire) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno(last_error(), "cannot prepare the jail");

	cpu_set_t processors = { 0 };
	keep_children_on_this_processor(&processors);

	pid_t builder = limits_fork(plan->limits);
	if (builder == 0) {
		/* Or after a kill of the supervisor, init would wait for a daemon that waits for init's end.
		 */
		close(report[0]);
		close(wire[0]);
		close(plan->daemon_fd);
		close(plan->session->lock_fd);

		int r = build(plan, &processors, report[1], wire[1]);

		if (r < 0)
			wire_send_error(report[1], r);
		_exit(r < 0);
	}

	int r = builder < 0 ? fail_errno(last_error(), "cannot start the jail") : 0;
	sched_setaffinity(0, sizeof(processors), &processors);
	close(report[1]);
	close(wire[1]);
	jail->wire_fd = wire[0];
	if (r == 0) {
		r = describe_silence(receive_start(report[0], jail, ret_fuse));
		process_wait(builder);
	}
	close(report[0]);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	return r;
}

int jail_wait_ready(const struct jail *jail)
{
	int r = describe_silence(wire_receive_reply(jail->wire_fd, NULL));

	/* The mounts so far were our own. */
	poll(&(struct pollfd){ jail->mounts_fd, POLLPRI }, 1, 0);
	return r;
}

int jail_admit(const struct jail *jail, int client_fd)
{
	int r = wire_send_new(jail->wire_fd, json_pack("{ss}", "op", "admit"),
			      &(struct wire_fds){ { client_fd }, 1 });

	return r < 0 ? fail_errno(r, "cannot reach the jail") : 0;
}

static int mend_from_within(const struct jail *jail, const struct gate *gate)
{
	auto_close int owner_fd = ioctl(jail->namespace_fd, NS_GET_USERNS);

	if (setns(owner_fd, CLONE_NEWUSER) < 0 || setns(jail->namespace_fd, CLONE_NEWNS) < 0)
		return last_error();

	auto_close int root_fd = open("/", O_PATH | O_CLOEXEC);
	return root_fd < 0 ? last_error() : system_files_add_network(gate, root_fd);
}

int jail_mend(const struct jail *jail, const struct gate *gate)
{
	pid_t child = fork();

	if (child == 0)
		_exit(mend_from_within(jail, gate) < 0);
	if (child < 0 || process_wait(child) != 0)
		return fail(-EIO,
			    "the host replaced its network settings, and names may not resolve in the jail");
	return 0;
}

void jail_terminate(const struct jail *jail)
{
	wire_send_new(jail->wire_fd, json_pack("{ss}", "op", "terminate"), NULL);
}

void jail_wind_down(const struct jail *jail, int grace_ms)
{
	if (wire_send_new(jail->wire_fd, json_pack("{ss si}", "op", "terminate", "grace", grace_ms), NULL) ==
	    0)
		poll(&(struct pollfd){ jail->wire_fd, POLLIN }, 1, grace_ms);
}

int jail_lost(const struct jail *jail)
{
	int r = wire_receive_reply(jail->wire_fd, NULL);

	return r == -ENOSPC ? r : fail(-ECHILD, "the jail's first process was killed, and the jail with it");
}

void jail_end(struct jail *jail)
{
	if (jail->init > 0) {
		kill(jail->init, SIGKILL);
		process_wait(jail->init);
	}
	jail->init = 0;
	close_fd(&jail->root_fd);
	/* Nobody need wait while the mounts are taken down. */
	if (jail->namespace_fd >= 0)
		wire_abandon(
			&(struct wire_fds){ { take_fd(&jail->namespace_fd), take_fd(&jail->mounts_fd) }, 2 });
	close_fd(&jail->mounts_fd);
	close_fd(&jail->wire_fd);
}
