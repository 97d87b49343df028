#include "launcher/jail/command_leader.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "launcher/jail/command.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"

struct leader {
	int client_fd;
	int terminal_fd;
	/* Also its process group. */
	pid_t command;
	bool foreground;
	bool is_first;
};

static int open_terminal(struct leader *leader)
{
	auto_with(wire_fds_close) struct wire_fds master = { { posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) },
							     1 };

	if (master.items[0] >= 0 && unlockpt(master.items[0]) == 0)
		leader->terminal_fd = ioctl(master.items[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (leader->terminal_fd < 0 || ioctl(leader->terminal_fd, TIOCSCTTY, 0) < 0)
		return fail_errno(last_error(), "cannot open a terminal in the jail");
	return wire_send_new(leader->client_fd, json_pack("{ss}", "op", "terminal"), &master);
}

static _Noreturn void become_command(const struct leader *leader, int64_t on_terminal,
				     const struct wire_fds *fds)
{
	const int failure_fd = fds->count > 4 ? fds->items[4] : -EBADF;

	setpgid(0, 0);
	if (leader->foreground)
		tcsetpgrp(leader->terminal_fd, getpid());
	for (int stream = 0; stream < 3; stream++)
		if (dup2(on_terminal & (1 << stream) ? leader->terminal_fd : fds->items[1 + stream], stream) <
		    0)
			_exit(EXIT_RUN_FAILED);
	if (leader->is_first)
		command_execute(fds->items[0], failure_fd);
	command_execute_in_company(fds->items[0], failure_fd);
}

static int start(struct leader *leader, const json_t *request, const struct wire_fds *fds)
{
	leader->foreground = json_is_true(json_object_get(request, "foreground"));
	leader->command = fork();
	if (leader->command < 0)
		return fail_errno(last_error(), "cannot start the command");
	if (leader->command == 0)
		become_command(leader, json_get_integer(request, "on_terminal"), fds);
	/* Here too, since a signal for the group may come before the child has run. */
	setpgid(leader->command, leader->command);
	return 0;
}

static void send_signal(const struct leader *leader, int number)
{
	if (leader->command > 0 && kill(-leader->command, number) < 0)
		kill(leader->command, number);
}

static void resume(struct leader *leader, bool foreground)
{
	if (foreground != leader->foreground)
		tcsetpgrp(leader->terminal_fd, foreground ? leader->command : getpid());
	leader->foreground = foreground;
	send_signal(leader, SIGCONT);
}

static int obey(struct leader *leader)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;
	int r = wire_receive(leader->client_fd, &request, &fds);
	if (r < 0)
		return r;

	const char *op = json_get_string(request, "op");
	if (streq(op, "terminal"))
		return open_terminal(leader);
	if (streq(op, "start"))
		return start(leader, request, &fds);
	if (streq(op, "signal"))
		send_signal(leader, (int)json_get_integer(request, "signal"));
	if (streq(op, "continue"))
		resume(leader, json_is_true(json_object_get(request, "foreground")));
	return 0;
}

/* Returns 1 once the command has ended. */
static int report(const struct leader *leader, int signal_fd)
{
	struct signalfd_siginfo signal;
	int status;

	if (read(signal_fd, &signal, sizeof(signal)) < 0 || leader->command <= 0 ||
	    waitpid(leader->command, &status, WNOHANG | WUNTRACED) <= 0)
		return 0;

	auto_json json_t *event =
		WIFSTOPPED(status) ? json_pack("{ss si}", "op", "stopped", "signal", WSTOPSIG(status))
				   : json_pack("{ss si}", "op", "exited", "status", process_status(status));
	wire_send(leader->client_fd, event, NULL);
	return !WIFSTOPPED(status);
}

void leader_main(int client_fd, bool is_first)
{
	struct leader leader = { .client_fd = client_fd, .terminal_fd = -EBADF, .is_first = is_first };
	sigset_t all;

	process_title_set("cowl-leader");
	setsid();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);

	struct pollfd events[] = { { client_fd, POLLIN }, { signalfd(-1, &all, SFD_CLOEXEC), POLLIN } };
	int r = events[1].fd < 0 ? fail_errno(last_error(), "cannot watch the command") : 0;
	while (r == 0)
		if (poll(events, countof(events), -1) > 0)
			r = events[0].revents ? obey(&leader) : report(&leader, events[1].fd);
	if (r < 0) {
		send_signal(&leader, SIGKILL);
		wire_send_error(client_fd, r);
	}
	_exit(EXIT_DONE);
}
