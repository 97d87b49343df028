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

struct keeper {
	int client_fd;
	int terminal_fd;
	/* Also its process group. */
	pid_t command;
	bool foreground;
	bool is_first;
};

static int open_terminal(struct keeper *keeper)
{
	auto_with(wire_fds_close) struct wire_fds master = { { posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) },
							     1 };
	auto_json json_t *reply = json_pack("{ss}", "op", "terminal");

	if (master.items[0] >= 0 && unlockpt(master.items[0]) == 0)
		keeper->terminal_fd = ioctl(master.items[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (keeper->terminal_fd < 0 || ioctl(keeper->terminal_fd, TIOCSCTTY, 0) < 0)
		return fail_errno(last_error(), "cannot open a terminal in the jail");
	return wire_send(keeper->client_fd, reply, &master);
}

static _Noreturn void become_command(const struct keeper *keeper, int64_t on_terminal,
				     const struct wire_fds *fds)
{
	setpgid(0, 0);
	if (keeper->foreground)
		tcsetpgrp(keeper->terminal_fd, getpid());
	for (int stream = 0; stream < 3; stream++)
		if (dup2(on_terminal & (1 << stream) ? keeper->terminal_fd : fds->items[1 + stream], stream) <
		    0)
			_exit(EXIT_RUN_FAILED);
	if (keeper->is_first)
		command_execute(fds->items[0]);
	command_execute_in_company(fds->items[0]);
}

static int start(struct keeper *keeper, const json_t *request, const struct wire_fds *fds)
{
	keeper->foreground = json_is_true(json_object_get(request, "foreground"));
	keeper->command = fork();
	if (keeper->command < 0)
		return fail_errno(last_error(), "cannot start the command");
	if (keeper->command == 0)
		become_command(keeper, json_get_integer(request, "on_terminal"), fds);
	/* Here too, since a signal for the group may come before the child has run. */
	setpgid(keeper->command, keeper->command);
	return 0;
}

static void send_signal(const struct keeper *keeper, int number)
{
	if (keeper->command > 0 && kill(-keeper->command, number) < 0)
		kill(keeper->command, number);
}

static void resume(struct keeper *keeper, bool foreground)
{
	if (foreground != keeper->foreground)
		tcsetpgrp(keeper->terminal_fd, foreground ? keeper->command : getpid());
	keeper->foreground = foreground;
	send_signal(keeper, SIGCONT);
}

static int obey(struct keeper *keeper)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *request = NULL;
	int r = wire_receive(keeper->client_fd, &request, &fds);
	if (r < 0)
		return r;

	const char *op = json_get_string(request, "op");
	if (streq(op, "terminal"))
		return open_terminal(keeper);
	if (streq(op, "start"))
		return start(keeper, request, &fds);
	if (streq(op, "signal"))
		send_signal(keeper, (int)json_get_integer(request, "signal"));
	if (streq(op, "continue"))
		resume(keeper, json_is_true(json_object_get(request, "foreground")));
	return 0;
}

/* Returns 1 once the command has ended. */
static int report(const struct keeper *keeper, int signal_fd)
{
	struct signalfd_siginfo signal;
	int status;

	if (read(signal_fd, &signal, sizeof(signal)) < 0 || keeper->command <= 0 ||
	    waitpid(keeper->command, &status, WNOHANG | WUNTRACED) <= 0)
		return 0;

	auto_json json_t *event =
		WIFSTOPPED(status) ? json_pack("{ss si}", "op", "stopped", "signal", WSTOPSIG(status))
				   : json_pack("{ss si}", "op", "exited", "status", process_status(status));
	wire_send(keeper->client_fd, event, NULL);
	return !WIFSTOPPED(status);
}

void keeper_main(int client_fd, bool is_first)
{
	struct keeper keeper = { .client_fd = client_fd, .terminal_fd = -EBADF, .is_first = is_first };
	sigset_t all;

	process_title_set("cowl-keeper");
	setsid();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);

	struct pollfd events[] = { { client_fd, POLLIN }, { signalfd(-1, &all, SFD_CLOEXEC), POLLIN } };
	int r = events[1].fd < 0 ? fail_errno(last_error(), "cannot watch the command") : 0;
	while (r == 0)
		if (poll(events, countof(events), -1) > 0)
			r = events[0].revents ? obey(&keeper) : report(&keeper, events[1].fd);
	if (r < 0) {
		send_signal(&keeper, SIGKILL);
		wire_send_error(client_fd, r);
	}
	_exit(EXIT_DONE);
}
