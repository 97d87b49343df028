#include "launcher/session/attachment.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include "launcher/session/paste.h"
#include "lib/base/error.h"
#include "lib/base/wire.h"

#define STILL_ATTACHED 1

/* All but the first two detach. None is meant for the command. */
static const int watched_signals[] = { SIGWINCH, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP };

struct attachment {
	int wire_fd;
	int signal_fd;
	struct terminal terminal;
	struct paste paste;
	json_t *last;
};

/* A run that has gone shows when its wire is next read. */
static void send_size(const struct attachment *attachment, const char *op)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);

	auto_json json_t *message = json_pack("{ss si si si si}", "op", op, "rows", size.ws_row, "columns",
					      size.ws_col, "width", size.ws_xpixel, "height", size.ws_ypixel);
	wire_send(attachment->wire_fd, message, NULL);
}

static int connect_terminal(struct attachment *attachment)
{
	auto_with(wire_fds_close) struct wire_fds fds = { 0 };
	auto_json json_t *reply = NULL;

	send_size(attachment, "attach");

	int r = wire_receive(attachment->wire_fd, &reply, &fds);
	if (r < 0)
		return r;
	if (fds.count != 1)
		return fail(-EIO, "%s", json_get_string(reply, "error") ?: "the run gave no terminal");
	terminal_open(json_get_integer(reply, "terminal"), &attachment->terminal);
	attachment->terminal.can_detach = true;
	terminal_connect(&attachment->terminal, take_fd(&fds.items[0]));
	attachment->paste.images_as_paths = json_is_true(json_object_get(reply, PASTE_AS_PATHS));
	paste_watch(&attachment->paste, &attachment->terminal);
	terminal_take(&attachment->terminal);
	return STILL_ATTACHED;
}

static int read_signal(struct attachment *attachment)
{
	struct signalfd_siginfo signal;

	if (read(attachment->signal_fd, &signal, sizeof(signal)) != sizeof(signal))
		return STILL_ATTACHED;
	if (signal.ssi_signo != SIGWINCH && signal.ssi_signo != SIGCONT)
		return 0;
	if (signal.ssi_signo == SIGCONT)
		terminal_take(&attachment->terminal);
	send_size(attachment, "resize");
	return STILL_ATTACHED;
}

static int read_last_message(struct attachment *attachment)
{
	int r = wire_receive(attachment->wire_fd, &attachment->last, NULL);

	/* If it closed with a size unread, the reset comes ahead of its message. */
	return r == -EPIPE ? wire_receive(attachment->wire_fd, &attachment->last, NULL) : r;
}

static int relay_once(struct attachment *attachment)
{
	struct pollfd watched[2 + TERMINAL_WATCHES] = { { attachment->wire_fd, POLLIN },
							{ attachment->signal_fd, POLLIN } };

	terminal_watch(&attachment->terminal, watched + 2);
	if (poll(watched, countof(watched), -1) < 0 && errno != EINTR)
		return fail_errno(last_error(), "cannot watch the command");
	if (!terminal_relay(&attachment->terminal, watched + 2))
		return 0;
	if (watched[0].revents)
		return read_last_message(attachment);
	return watched[1].revents ? read_signal(attachment) : STILL_ATTACHED;
}

int attachment_relay(const struct session *session, int wire_fd, json_t **ret_last)
{
	struct attachment attachment = { wire_fd, .terminal = TERMINAL_NONE, .paste = { session } };
	sigset_t watched;
	sigset_t before;

	sigemptyset(&watched);
	for (size_t i = 0; i < countof(watched_signals); i++)
		sigaddset(&watched, watched_signals[i]);
	attachment.signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	if (attachment.signal_fd < 0)
		return fail_errno(last_error(), "cannot watch for signals");

	/* Ctrl-C can end the wait for a run that does not answer. */
	sigaddset(&watched, SIGPIPE);
	sigprocmask(SIG_BLOCK, NULL, &before);
	int r = connect_terminal(&attachment);
	sigprocmask(SIG_BLOCK, &watched, NULL);
	while (r == STILL_ATTACHED)
		r = relay_once(&attachment);

	terminal_close(&attachment.terminal);
	paste_close(&attachment.paste);
	while (sigtimedwait(&watched, NULL, &(struct timespec){ 0 }) > 0)
		;
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(attachment.signal_fd);
	*ret_last = attachment.last;
	return r;
}
