#include "launcher/session/client.h"

#include <limits.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "launcher/session/paste.h"
#include "launcher/session/supervisor.h"
#include "launcher/tty/output_pipe.h"
#include "launcher/tty/stdin_pipe.h"
#include "launcher/tty/terminal.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/policy/policy.h"

#define STATUS_KILLED (128 + SIGKILL)
#define STILL_RUNNING INT_MAX

static const int relayed_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
				       SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };

struct client {
	int supervisor_fd;
	int leader_fd;
	int signal_fd;
	struct terminal terminal;
	struct paste paste;
	struct detached *detached;
	struct stdin_pipe input;
	struct output_pipe outputs[OUTPUT_STREAMS];
	/* When the command next gets a signal for taking too long, or 0. */
	int64_t deadline;
	bool timed_out;
	bool asked_to_suspend;
	json_t *ended;
};

enum {
	WATCH_LEADER,
	WATCH_SUPERVISOR,
	WATCH_SIGNALS,
	WATCH_INPUT,
	WATCH_OUTPUT,
	WATCH_ERRORS,
	WATCH_TERMINAL,
	WATCH_DETACHED = WATCH_TERMINAL + TERMINAL_WATCHES,
};

/* A leader that has gone shows when its wire is next read. */
static void tell_leader(const struct client *client, json_t *message, const struct wire_fds *fds)
{
	wire_send_new(client->leader_fd, message, fds);
}

static void send_signal(const struct client *client, int number)
{
	tell_leader(client, json_pack("{ss si}", "op", "signal", "signal", number), NULL);
}

static void send_continue(const struct client *client, bool foreground)
{
	tell_leader(client, json_pack("{ss sb}", "op", "continue", "foreground", foreground), NULL);
}

static void resume(struct client *client)
{
	terminal_take(&client->terminal);
	terminal_resize(&client->terminal);
	send_continue(client, client->terminal.has_keyboard || client->detached);
}

/* A command that outlives the signal must find its terminal closed, or it would stop for it again and again.
 */
static void hang_up(struct client *client)
{
	send_signal(client, client->timed_out ? SIGKILL : SIGHUP);
	terminal_hang_up(&client->terminal);
}

/* Returns false if the kernel would not stop us, as when no shell is left to continue us. */
static bool suspend(struct client *client, int number)
{
	/* In raw mode only the jail has seen the key, which is meant for the whole pipeline. */
	pid_t whom = client->terminal.has_keyboard ? 0 : getpid();
	sigset_t set;
	sigset_t before;

	terminal_release(&client->terminal);
	sigemptyset(&set);
	sigaddset(&set, number);
	kill(whom, number);
	sigprocmask(SIG_UNBLOCK, &set, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);

	sigemptyset(&set);
	sigaddset(&set, SIGCONT);
	return sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == SIGCONT;
}

/* Waits in the background until the user's shell gives the keyboard, unless it never can. */
static void fetch_keyboard(struct client *client, int number)
{
	struct terminal *terminal = &client->terminal;

	terminal->wants_keyboard = true;
	terminal_take(terminal);
	if (!terminal->has_keyboard &&
	    (terminal->in_fd < 0 || terminal_in_foreground(terminal) || !suspend(client, number)))
		hang_up(client);
}

/* No shell would ever continue it. So Ctrl-Z gives the user's shell back, and the command goes on. */
static void follow_detached_stop(struct client *client, int64_t number)
{
	if (number == SIGTTIN || number == SIGTTOU)
		/* Another job of the jail has kept the terminal; the leader takes it back only on a change.
		 */
		send_continue(client, false);
	else
		detached_dismiss(client->detached, "the command has suspended itself");
}

static void follow_stop(struct client *client, int64_t number)
{
	struct terminal *terminal = &client->terminal;

	if (client->detached) {
		follow_detached_stop(client, number);
	} else if ((number == SIGTTIN || number == SIGTTOU) && !terminal->has_keyboard) {
		fetch_keyboard(client, (int)number);
	} else if (client->asked_to_suspend || (terminal->has_keyboard && !client->timed_out)) {
		suspend(client, SIGTSTP);
	} else {
		return;
	}
	client->asked_to_suspend = false;
	resume(client);
}

static int read_from_leader(struct client *client)
{
	auto_json json_t *event = NULL;
	int r = wire_receive_reply(client->leader_fd, &event);

	/* If it closed with a signal unread, the reset comes ahead of its last event. */
	if (r == -EPIPE)
		r = wire_receive_reply(client->leader_fd, &event);
	if (r < 0)
		return r == -EPIPE ? STATUS_KILLED : r;
	if (json_object_get(event, "status"))
		return (int)(json_get_integer(event, "status") & 0xff);
	follow_stop(client, json_get_integer(event, "signal"));
	return STILL_RUNNING;
}

static int read_from_supervisor(struct client *client)
{
	int r = supervisor_receive(client->supervisor_fd, &client->ended);

	if (r < 0)
		return r;
	/* The leader is gone by now, but may have left the command's status. */
	if (client->ended)
		client->supervisor_fd = -EBADF;
	return STILL_RUNNING;
}

static void read_signal(struct client *client)
{
	struct signalfd_siginfo signal;

	if (read(client->signal_fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGCONT) {
		resume(client);
		return;
	}
	if (signal.ssi_signo == SIGWINCH)
		terminal_resize(&client->terminal);
	client->asked_to_suspend |= signal.ssi_signo == SIGTSTP;
	/* The jail's terminal tells its own foreground of a new size. */
	if (signal.ssi_signo != SIGWINCH || !client->terminal.has_keyboard)
		send_signal(client, (int)signal.ssi_signo);
}

static int check_deadline(struct client *client)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!client->deadline || now < client->deadline)
		return STILL_RUNNING;
	/* Leaving kills it. */
	if (client->timed_out)
		return STATUS_KILLED;
	client->timed_out = true;
	client->deadline = now + GRACE_MS * NS_PER_MS;
	send_signal(client, SIGTERM);
	send_signal(client, SIGCONT);
	return STILL_RUNNING;
}

static int await_event(const struct client *client, struct pollfd *watched)
{
	int64_t due = client->detached ? detached_watch(client->detached, watched + WATCH_DETACHED) : 0;

	due = due && client->deadline ? MIN(due, client->deadline) : due ?: client->deadline;
	terminal_watch(&client->terminal, watched + WATCH_TERMINAL);

	struct timespec left = time_from_ns(MAX(due - clock_ns(CLOCK_MONOTONIC), 0));
	nfds_t count = WATCH_DETACHED + (client->detached ? DETACHED_WATCHES : 0);
	if (ppoll(watched, count, due ? &left : NULL, NULL) < 0 && errno != EINTR)
		return fail_errno(last_error(), "cannot watch the command");
	return STILL_RUNNING;
}

static int relay_once(struct client *client)
{
	struct pollfd watched[WATCH_DETACHED + DETACHED_WATCHES] = {
		[WATCH_LEADER] = { client->leader_fd, POLLIN },
		[WATCH_SUPERVISOR] = { client->supervisor_fd, POLLIN },
		[WATCH_SIGNALS] = { client->signal_fd, POLLIN },
		[WATCH_INPUT] = stdin_pipe_watch(&client->input),
		[WATCH_OUTPUT] = output_pipe_watch(&client->outputs[0]),
		[WATCH_ERRORS] = output_pipe_watch(&client->outputs[1]),
	};
	int r = await_event(client, watched);

	if (r < 0)
		return r;
	if (client->detached)
		detached_relay(client->detached, watched + WATCH_DETACHED);
	if (!terminal_relay(&client->terminal, watched + WATCH_TERMINAL))
		hang_up(client);
	if (watched[WATCH_INPUT].revents)
		stdin_pipe_copy(&client->input);
	for (int i = 0; i < OUTPUT_STREAMS; i++)
		if (watched[WATCH_OUTPUT + i].revents)
			output_pipe_copy(&client->outputs[i]);
	if (watched[WATCH_SIGNALS].revents)
		read_signal(client);
	if (watched[WATCH_LEADER].revents)
		r = read_from_leader(client);
	else if (watched[WATCH_SUPERVISOR].revents)
		r = read_from_supervisor(client);
	return r == STILL_RUNNING ? check_deadline(client) : r;
}

/* Returns the master side of a new terminal in the jail. */
static int open_jail_terminal(const struct client *client)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *reply = NULL;

	tell_leader(client, json_pack("{ss}", "op", "terminal"), NULL);
	if (wire_receive(client->leader_fd, &reply, &fds) < 0 || fds.count != 1) {
		const char *reason = json_get_string(reply, "error");

		return fail(-EIO, "%s", reason ? reason : "the jail gave no terminal");
	}
	return take_fd(&fds.items[0]);
}

static int connect_terminal(struct client *client)
{
	int master_fd = open_jail_terminal(client);

	if (master_fd < 0)
		return master_fd;
	terminal_connect(&client->terminal, master_fd);
	paste_watch(&client->paste, &client->terminal);
	terminal_take(&client->terminal);
	return 0;
}

static int start_detached(struct client *client, const struct jail_command *command)
{
	auto_close int packed_fd = command_pack(command);
	int master_fd = packed_fd < 0 ? packed_fd : open_jail_terminal(client);
	auto_close int failure_fd = master_fd < 0 ? master_fd : detached_connect(client->detached, master_fd);

	if (failure_fd < 0)
		return failure_fd;
	tell_leader(client, json_pack("{ss sb si}", "op", "start", "foreground", true, "on_terminal", 7),
		    &(struct wire_fds){ { packed_fd, packed_fd, packed_fd, packed_fd, failure_fd }, 5 });
	return STILL_RUNNING;
}

static int start(struct client *client, const struct jail_command *command, const json_t *policy)
{
	bool has_terminal =
		terminal_open(terminal_rights_named(policy_text(policy, "terminal")), &client->terminal);
	int r = output_pipes_open(client->outputs);
	auto_close int packed_fd = r < 0 ? r : command_pack(command);

	r = packed_fd < 0 ? packed_fd : stdin_pipe_open(&client->input);
	if (r == 0 && has_terminal)
		r = connect_terminal(client);
	if (r < 0)
		return r;

	/* The user's terminal never enters the jail, so something harmless goes in its place. */
	struct wire_fds fds = { { packed_fd, client->input.read_fd, client->outputs[0].jail_fd,
				  client->outputs[1].jail_fd },
				4 };
	for (int stream = 0; stream < 3; stream++)
		if (client->terminal.streams & (1 << stream))
			fds.items[1 + stream] = packed_fd;
	tell_leader(client,
		    json_pack("{ss sb si}", "op", "start", "foreground", client->terminal.has_keyboard,
			      "on_terminal", client->terminal.streams),
		    &fds);
	output_pipes_hand_over(client->outputs);
	return STILL_RUNNING;
}

/* Output that was lost must not pass for success. */
static int close_streams(struct client *client, const json_t *policy, int status)
{
	if (client->detached)
		detached_disconnect(client->detached);
	terminal_close(&client->terminal);
	paste_close(&client->paste);
	stdin_pipe_close(&client->input);

	int r = output_pipes_close(client->outputs);
	if (client->terminal.filter.refused_clipboard && !policy_flag(policy, "quiet"))
		notice("the command tried to set your clipboard; '--terminal desktop' lets it");
	if (r == 0 || status < 0)
		return status;
	error_report(r);
	return EXIT_RUN_FAILED;
}

/* The time runs out while cowl is suspended too, so the kernel is asked to continue it then. */
static int set_deadline(struct client *client, int64_t timeout, timer_t *ret_timer)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };

	if (timer_create(CLOCK_MONOTONIC, &event, ret_timer) < 0)
		return fail_errno(last_error(), "cannot enforce --timeout");
	client->deadline = clock_ns(CLOCK_MONOTONIC) + MIN(timeout, INT64_MAX / 2);

	struct itimerspec times = { .it_value = time_from_ns(client->deadline),
				    .it_interval = time_from_ns(GRACE_MS * NS_PER_MS) };
	timer_settime(*ret_timer, TIMER_ABSTIME, &times, NULL);
	return 0;
}

int client_run(const struct found_session *found, const struct jail_command *command,
	       struct detached *detached, json_t **ret_ended)
{
	const json_t *policy = found->policy;
	const int64_t timeout = policy_number(policy, "timeout");
	struct client client = { found->supervisor_fd,
				 found->leader_fd,
				 .paste = { found->session, policy_flag(policy, PASTE_AS_PATHS) },
				 .terminal = TERMINAL_NONE,
				 .detached = detached,
				 .input = { STDIN_FILENO, -EBADF },
				 .outputs = { { .read_fd = -EBADF }, { .read_fd = -EBADF } } };
	timer_t timer = NULL;
	sigset_t relayed;
	sigset_t before;

	int r = timeout ? set_deadline(&client, timeout, &timer) : 0;
	if (r < 0)
		return r;
	sigemptyset(&relayed);
	for (size_t i = 0; i < countof(relayed_signals); i++)
		sigaddset(&relayed, relayed_signals[i]);
	client.signal_fd = signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK);
	if (client.signal_fd < 0)
		return fail_errno(last_error(), "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &relayed, &before);

	r = detached ? start_detached(&client, command) : start(&client, command, policy);
	while (r == STILL_RUNNING)
		r = relay_once(&client);

	if (timeout)
		timer_delete(timer);
	r = close_streams(&client, policy, r);
	/* What came too late for the command is not meant for us. */
	while (sigtimedwait(&relayed, NULL, &(struct timespec){ 0 }) > 0)
		;
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(client.signal_fd);
	*ret_ended = client.ended;
	if (r < 0 || !client.timed_out)
		return r;
	notice("the time limit is up, so the command was stopped");
	return EXIT_TIMEOUT;
}
