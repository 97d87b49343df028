#include "launcher/tty/terminal.h"

#include <sys/ioctl.h>

#include "lib/base/io.h"

#define CHUNK 16384
/* More than a terminal holds, yet an end to what a leftover process keeps writing. */
#define MAX_DRAINED_CHUNKS 64

static int copy_of(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

static int open_own_terminal(void)
{
	return open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
}

bool terminal_open(enum terminal_rights rights, struct terminal *ret)
{
	*ret = (struct terminal){ .master_fd = -EBADF, .filter = { rights } };
	for (int stream = 0; stream < 3; stream++)
		ret->streams |= isatty(stream) << stream;

	bool reads = ret->streams & (1 << STDIN_FILENO);
	bool writes = ret->streams & (1 << STDOUT_FILENO);
	ret->in_fd = reads ? copy_of(STDIN_FILENO) : open_own_terminal();
	if (writes || ret->streams & (1 << STDERR_FILENO))
		ret->out_fd = copy_of(writes ? STDOUT_FILENO : STDERR_FILENO);
	else if ((ret->out_fd = open_own_terminal()) < 0)
		ret->out_fd = copy_of(ret->in_fd);
	ret->wants_keyboard = reads && writes;
	if (ret->out_fd >= 0)
		restore_on_kill_start(ret->in_fd, ret->out_fd, &ret->restorer);
	return ret->out_fd >= 0;
}

bool terminal_in_foreground(const struct terminal *terminal)
{
	pid_t group = tcgetpgrp(terminal->in_fd);

	/* A terminal that does not control this process has no background. */
	return terminal->in_fd >= 0 && (group < 0 || group == getpgrp());
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(terminal->out_fd, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master_fd, TIOCSWINSZ, &size);
}

void terminal_connect(struct terminal *terminal, int master_fd)
{
	struct termios modes;

	terminal->master_fd = master_fd;
	fcntl(master_fd, F_SETFL, O_NONBLOCK);
	terminal->modes_doubtful = !terminal_in_foreground(terminal);
	if (!terminal->modes_doubtful && tcgetattr(terminal->in_fd, &modes) == 0)
		tcsetattr(master_fd, TCSANOW, &modes);
	terminal_resize(terminal);
}

/* Returns false if the user has detached; only what came before that key is then left to send. */
static bool follow_keys(struct terminal *terminal)
{
	auto_with(keys_found_free) struct keys_found found = { 0 };

	keys_scan(&terminal->keys, terminal->typed.data, terminal->typed.length, &found);

	const bool detaches = terminal->can_detach && found.detach.end;
	if (detaches)
		buf_resize(&terminal->typed, found.detach.start);
	if (terminal->on_keys)
		terminal->on_keys(terminal->on_keys_context, terminal, &found);
	return !detaches;
}

/* In raw mode, an end of file that was typed ahead would be read as a NUL. */
static void collect_typed_lines(struct terminal *terminal)
{
	const struct termios *modes = &terminal->restorer.changes->saved;
	struct pollfd ready = { terminal->in_fd, POLLIN };
	const bool was_empty = !terminal->typed.length;

	while (modes->c_lflag & ICANON && terminal->typed.length < CHUNK && poll(&ready, 1, 0) > 0 &&
	       ready.revents == POLLIN) {
		ssize_t length = read(terminal->in_fd, buf_reserve(&terminal->typed, CHUNK), CHUNK);

		if (length < 0)
			break;
		buf_resize(&terminal->typed, terminal->typed.length + length);
		if (length == 0)
			buf_putc(&terminal->typed, (char)modes->c_cc[VEOF]);
	}
	if (was_empty && terminal->typed.length)
		follow_keys(terminal);
}

void terminal_take(struct terminal *terminal)
{
	struct terminal_changes *changes = terminal->restorer.changes;

	if (!terminal->wants_keyboard || !terminal_in_foreground(terminal) ||
	    (!terminal->has_keyboard && tcgetattr(terminal->in_fd, &changes->saved) < 0)) {
		terminal->has_keyboard = false;
		return;
	}
	if (terminal->modes_doubtful)
		tcsetattr(terminal->master_fd, TCSANOW, &changes->saved);
	terminal->modes_doubtful = false;
	if (!terminal->has_keyboard)
		collect_typed_lines(terminal);

	changes->raw = changes->saved;
	cfmakeraw(&changes->raw);
	/* The rest of a pipeline still prints plain lines. */
	if (!(terminal->streams & (1 << STDOUT_FILENO)))
		changes->raw.c_oflag = changes->saved.c_oflag;
	changes->is_raw = true;
	terminal->has_keyboard = tcsetattr(terminal->in_fd, TCSADRAIN, &changes->raw) == 0;
}

/* Both terminals would add a carriage return to each line. */
static size_t drop_double_returns(const struct terminal *terminal, char *bytes, size_t length)
{
	struct termios modes;
	size_t kept = 0;

	if (tcgetattr(terminal->out_fd, &modes) < 0 || (modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR))
		return length;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
			bytes[kept++] = bytes[i];
	return kept;
}

/* Another program may have left the user's terminal non-blocking. */
static void show(const struct terminal *terminal, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = write(terminal->out_fd, bytes, length);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return;
		if (written < 0) {
			poll(&(struct pollfd){ terminal->out_fd, POLLOUT }, 1, -1);
			continue;
		}
		bytes += written;
		length -= written;
	}
}

static bool relay_output(struct terminal *terminal)
{
	char bytes[CHUNK];
	ssize_t length = read(terminal->master_fd, bytes, sizeof(bytes));

	if (length == 0 || (length < 0 && errno != EAGAIN))
		close_fd(&terminal->master_fd);
	if (length <= 0)
		return false;

	auto_buf struct buf passed = { 0 };
	escape_filter_feed(&terminal->filter, bytes, length, &passed);
	modes_follow(&terminal->restorer.changes->screen, passed.data, passed.length);
	show(terminal, passed.data, drop_double_returns(terminal, passed.data, passed.length));
	return true;
}

void terminal_release(struct terminal *terminal)
{
	for (int chunk = 0; chunk < MAX_DRAINED_CHUNKS && relay_output(terminal); chunk++)
		;
	if (terminal->has_keyboard && terminal_in_foreground(terminal)) {
		tcsetattr(terminal->in_fd, TCSADRAIN, &terminal->restorer.changes->saved);
		terminal->restorer.changes->is_raw = false;
	}
	terminal->has_keyboard = false;
}

void terminal_hang_up(struct terminal *terminal)
{
	terminal_release(terminal);
	close_fd(&terminal->master_fd);
}

void terminal_close(struct terminal *terminal)
{
	auto_buf struct buf undo = { 0 };

	terminal_release(terminal);
	if (terminal->restorer.changes)
		modes_undo(&terminal->restorer.changes->screen, &undo);
	show(terminal, undo.data, undo.length);
	restore_on_kill_cancel(&terminal->restorer);
	close_fd(&terminal->master_fd);
	close_fd(&terminal->in_fd);
	close_fd(&terminal->out_fd);
	buf_free(&terminal->typed);
	key_scanner_free(&terminal->keys);
	escape_filter_free(&terminal->filter);
}

void terminal_watch(const struct terminal *terminal, struct pollfd watches[TERMINAL_WATCHES])
{
	bool waiting = terminal->typed.length;

	watches[0] = (struct pollfd){ terminal->master_fd, POLLIN | (waiting ? POLLOUT : 0) };
	watches[1] = (struct pollfd){ terminal->has_keyboard && !waiting ? terminal->in_fd : -1, POLLIN };
}

static bool read_keys(struct terminal *terminal)
{
	ssize_t length = read(terminal->in_fd, buf_reserve(&terminal->typed, CHUNK), CHUNK);

	if (length > 0) {
		buf_resize(&terminal->typed, length);
		return follow_keys(terminal);
	}
	if (length == 0 || errno != EAGAIN)
		terminal->has_keyboard = terminal->wants_keyboard = false;
	return terminal->has_keyboard;
}

bool terminal_relay(struct terminal *terminal, const struct pollfd watches[TERMINAL_WATCHES])
{
	struct buf *typed = &terminal->typed;

	if (watches[0].revents & ~POLLOUT)
		relay_output(terminal);

	const bool goes_on = !watches[1].revents || read_keys(terminal);
	ssize_t sent = typed->length ? write(terminal->master_fd, typed->data, typed->length) : 0;
	if (sent > 0) {
		memmove(typed->data, typed->data + sent, typed->length - sent);
		buf_resize(typed, typed->length - sent);
	}
	return goes_on;
}
