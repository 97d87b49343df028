#include "launcher/session/services.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "launcher/jail/disk_guard.h"
#include "launcher/session/logins.h"
#include "launcher/session/supervisor.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/process.h"
#include "lib/base/spawn.h"
#include "lib/policy/policy.h"
#include "lib/session/daemon.h"

/* A slow disk can keep the daemon silent for long, and killing it would lose its last changes. */
#define ENDING_PATIENCE_MS 60000
#define CONTINUE_HINT "the session keeps what was saved; 'cowl status' shows it, and 'cowl run' continues it"

static int spawn_daemon(struct services *services, int wire_fd)
{
	auto_free char *path = install_program("cowl-fs");

	_Static_assert(DAEMON_WIRE_FD == 3 && DAEMON_LOCK_FD == 4, "the order of the descriptors below");
	pid_t pid = spawn_start(&(struct spawn){ (const char *[]){ path, NULL },
						 SPAWN_FDS(0, 1, 2, wire_fd, services->session->lock_fd),
						 .detached = true });
	if (pid < 0)
		return process_missing(pid, path);
	services->daemon = pid;
	return 0;
}

static int start_daemon(struct services *services)
{
	int wire[2];
	int r = wire_pair(wire);
	if (r < 0)
		return fail_errno(r, "cannot start the file system");

	auto_close int other_end = wire[1];
	services->daemon_fd = wire[0];
	return spawn_daemon(services, other_end);
}

/* A daemon that has died shows when its reply is due. */
static void tell_daemon(const struct services *services, json_t *message, const struct wire_fds *fds)
{
	wire_send_new(services->daemon_fd, message, fds);
}

static int await_daemon(struct services *services, json_t **ret)
{
	int r = wire_receive_reply(services->daemon_fd, ret);

	/* If it closed with messages unread, the reset comes ahead of its reply. */
	if (r == -EPIPE)
		r = wire_receive_reply(services->daemon_fd, ret);
	return r == -EPIPE ? services_lost_daemon(services) : r;
}

static void open_store(const struct services *services, const json_t *policy, const struct layout *layout)
{
	const struct session *session = services->session;
	json_t *message = json_pack("{ss so ss}", "op", "open", "project", json_exact(session->project->root),
				    "session", session->name);

	layout_describe(layout, message);
	json_object_set_new(message, "rm", json_boolean(policy_flag(policy, "rm")));
	json_object_set_new(message, "keep_free", json_integer(services->limits.keep_free));
	/* Both need each read in the journal. */
	json_object_set_new(message, "read_ahead",
			    json_boolean(!policy_flag(policy, "learn") && !policy_flag(policy, "strict")));
	if (policy_number(policy, "disk"))
		json_object_set_new(message, "disk", json_integer(policy_number(policy, "disk")));
	tell_daemon(services, message, NULL);
}

static int start_jail(struct services *services, const json_t *policy, const struct layout *layout)
{
	const struct jail_plan plan = { services->session,   policy,         layout,
					&services->limits,   services->gate, &services->inside,
					services->daemon_fd, getpid() };
	struct wire_fds fuse = { 0 };

	int r = jail_start(&plan, &services->jail, &fuse);
	if (r < 0)
		return r;
	tell_daemon(services, json_pack("{ss si}", "op", "serve", "pid", services->jail.init), &fuse);
	wire_fds_close(&fuse);
	gate_record_ports(services->gate, services->jail.init);
	r = await_daemon(services, NULL);
	return r < 0 ? r : jail_wait_ready(&services->jail) ?: gate_await_ports(services->gate);
}

int services_start(struct services *services, const json_t *policy)
{
	auto_layout struct layout layout = { 0 };

	services->policy = policy;

	/* The daemon takes longest, so all else happens while it loads and opens the store. */
	int r = start_daemon(services);
	if (r == 0)
		r = layout_plan(services->session->project, policy, &layout);
	if (r < 0)
		return r;
	services->limits.keep_free = disk_guard_choose(services->session->dir_fd);
	open_store(services, policy, &layout);

	r = limits_open(policy, &services->limits);
	if (r == 0)
		r = gate_open(services->session, policy, services->has_terminal, &services->gate);
	if (r == 0)
		r = inside_open(&services->inside);
	return r ?: start_jail(services, policy, &layout);
}

int services_lost_daemon(struct services *services)
{
	int status = process_wait(services->daemon);
	int r = status > 128 ? fail(-EIO, "the file system (cowl-fs) died: %s; the jail has been stopped",
				    strsignal(status - 128))
			     : fail(-EIO, "the file system (cowl-fs) failed; the jail has been stopped");

	hint(CONTINUE_HINT);
	services->daemon = 0;
	return r;
}

void services_ask_to_stop(struct services *services)
{
	services->asked_to_stop = clock_ns(CLOCK_MONOTONIC);
	kill(services->daemon, SIGCONT);
	jail_terminate(&services->jail);
}

static int kill_stuck_daemon(struct services *services)
{
	int r = fail(-EIO, "the file system (cowl-fs) did not answer, and was killed");

	hint(CONTINUE_HINT);
	kill(services->daemon, SIGKILL);
	/* It may be asleep in the kernel, where even that signal waits. */
	services->daemon = 0;
	return r;
}

static int grace_left_ms(const struct services *services)
{
	const int64_t passed =
		services->asked_to_stop ? clock_ns(CLOCK_MONOTONIC) - services->asked_to_stop : 0;

	return passed < GRACE_MS * NS_PER_MS ? (int)(GRACE_MS - passed / NS_PER_MS) : 0;
}

/* The jail's processes need the daemon until they are gone, to write their mapped pages. One that waits for a
 * request which hangs, as on a dead mount, goes only when the daemon does. */
static int end_jail_with_daemon(struct services *services)
{
	auto_close int init_fd = pidfd_open(services->jail.init, 0);

	kill(services->daemon, SIGCONT);
	/* A server that was left running removes its locks, if it is asked first. */
	jail_wind_down(&services->jail, grace_left_ms(services));
	kill(services->jail.init, SIGKILL);
	/* Whoever asks to stop should not wait as long as commit() would. */
	if (services->asked_to_stop && daemon_ping(services->session, DAEMON_PATIENCE_MS) == -ETIMEDOUT)
		return kill_stuck_daemon(services);
	if (init_fd < 0 || daemon_await(services->session, init_fd, DAEMON_PATIENCE_MS) == 0)
		jail_end(&services->jail);
	error_clear();
	return 0;
}

static int commit(struct services *services, json_t *report)
{
	auto_json json_t *reply = NULL;

	tell_daemon(services, json_pack("{ss}", "op", "stop"), NULL);
	int r = daemon_await(services->session, services->daemon_fd, ENDING_PATIENCE_MS) < 0
			? kill_stuck_daemon(services)
			: await_daemon(services, &reply);
	if (r < 0)
		return r;
	json_object_update_missing(report, reply);
	return 0;
}

int services_stop(struct services *services, int error, json_t *report)
{
	if (error == 0)
		error = end_jail_with_daemon(services);
	else
		jail_end(&services->jail);
	inside_close(&services->inside);
	gate_close(&services->gate);
	if (error == 0 && !policy_flag(services->policy, "throwaway"))
		logins_save(services->session, services->policy);
	if (error == 0)
		error = commit(services, report);
	close_fd(&services->daemon_fd);
	if (services->daemon > 0)
		process_wait(services->daemon);
	jail_end(&services->jail);
	limits_close(&services->limits);
	return error;
}
