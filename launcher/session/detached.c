#include "launcher/session/detached.h"

#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

#include "launcher/session/desktop_notices.h"
#include "launcher/session/paste.h"
#include "launcher/tty/backlog.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/base/wire.h"
#include "lib/policy/policy.h"

#define CHUNK 16384
#define MAX_DRAINED_CHUNKS 64
#define MAX_NAME 40
#define FIRST_MESSAGE_MS 1000
/* For a program to notice one size before it is given the next. */
#define REDRAW_MS 200
/* A terminal that takes no output for so long, as over a lost connection, must not hold up the command. */
#define STUCK_MS 15000

struct detached {
	const struct session *session;
	char *name;
	enum terminal_rights rights;
	bool quiet;
	bool images_as_paths;
	/* The pipes on which `cowl run` waits, and on which the jail tells of a failure to execute. */
	int caller_fd;
	int start_fd;
	/* Where this process's own words come out, once the caller has gone. */
	int messages_fd;
	int folder_fd;
	int listen_fd;
	int master_fd;
	struct backlog backlog;
	struct buf typed;
	struct winsize size;
	/* When the command is to be given that size, or 0. */
	int64_t resize_at;
	json_t *ending;
	struct desktop_notices notices;

	/* The attached terminal, the output that it has had no room for, and since when. */
	int wire_fd;
	int stream_fd;
	struct buf unsent;
	int64_t last_sent;
};

enum {
	WATCH_MASTER,
	WATCH_STREAM,
	WATCH_WIRE,
	WATCH_LISTENER,
	WATCH_MESSAGES,
	WATCH_START,
	WATCH_AGENT,
};

static struct detached *detached_new(int caller_fd)
{
	struct detached *detached = xalloc(sizeof(*detached));
	struct winsize size;

	*detached = (struct detached){ .caller_fd = caller_fd,
				       .start_fd = -EBADF,
				       .messages_fd = -EBADF,
				       .folder_fd = -EBADF,
				       .listen_fd = -EBADF,
				       .master_fd = -EBADF,
				       .backlog = BACKLOG_INIT,
				       .size = { 24, 80 },
				       .ending = json_pack("{ss}", "op", "ended"),
				       .wire_fd = -EBADF,
				       .stream_fd = -EBADF };
	for (int stream = 0; stream < 3; stream++)
		if (ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
			detached->size = size;
	return detached;
}

int detached_fork(struct detached **ret)
{
	int ends[2];
	int unread = 0;
	char byte;

	if (!isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread > 0)
		notice("warning: a detached command reads its own terminal, so this input does not reach it");

	int r = wire_pair(ends);
	if (r < 0)
		return fail_errno(r, "cannot detach");

	auto_close int waiting_fd = ends[0];
	auto_close int caller_fd = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail_errno(last_error(), "cannot detach");
	if (pid == 0) {
		setsid();
		*ret = detached_new(take_fd(&caller_fd));
		return 0;
	}
	close_fd(&caller_fd);
	return TEMP_FAILURE_RETRY(read(waiting_fd, &byte, 1)) == 1 ? 0 : process_wait(pid);
}

static char *file_name(const struct detached *detached, const char *suffix)
{
	return xformat("%s%s", detached->name, suffix);
}

static bool name_is_taken(const struct detached *detached)
{
	auto_free char *socket_name = file_name(detached, DETACHED_SOCKET);
	auto_close int fd = wire_connect(detached->folder_fd, socket_name);

	return fd >= 0 || fd == -EAGAIN;
}

/* The command's name, in letters that need no quoting, with a number if another run has it. */
static void choose_name(struct detached *detached, const char *command)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
	auto_free char *base = xstrndup(path_name(command), MAX_NAME);

	for (char *at = base; *at; at++)
		if (!strchr(plain, *at))
			*at = at == base ? '_' : '-';
	detached->name = xstrdup(base);
	for (int number = 2; name_is_taken(detached); number++) {
		free(detached->name);
		detached->name = xformat("%s-%d", base, number);
	}
}

int detached_listen(struct detached *detached, const struct found_session *found, const char *command)
{
	const struct session *session = found->session;

	detached->session = session;
	detached->rights = terminal_rights_named(policy_text(found->policy, "terminal"));
	detached->quiet = policy_flag(found->policy, "quiet");
	detached->images_as_paths = policy_flag(found->policy, PASTE_AS_PATHS);
	mkdirat(session->dir_fd, DETACHED_FOLDER, 0700);
	detached->folder_fd = openat(session->dir_fd, DETACHED_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (detached->folder_fd < 0 || flock(detached->folder_fd, LOCK_EX) < 0)
		return fail_errno(last_error(), "cannot detach in '%s'", session->path);
	choose_name(detached, command);
	detached->notices = (struct desktop_notices){ found->session, detached->name, -EBADF };
	/* A run that joins, such as a server, would only repeat what the agent's run says. */
	if (found->kind != FOUND_JOINED)
		desktop_notices_watch(&detached->notices);

	auto_free char *socket_name = file_name(detached, DETACHED_SOCKET);
	auto_free char *ending_name = file_name(detached, DETACHED_ENDING);
	unlinkat(detached->folder_fd, ending_name, 0);
	detached->listen_fd = wire_listen(detached->folder_fd, socket_name);
	flock(detached->folder_fd, LOCK_UN);
	return detached->listen_fd < 0
		       ? fail_errno(detached->listen_fd, "cannot make a socket in '%s'", session->path)
		       : 0;
}

int detached_connect(struct detached *detached, int master_fd)
{
	struct termios modes;
	int ends[2];

	detached->master_fd = master_fd;
	fcntl(master_fd, F_SETFL, O_NONBLOCK);
	ioctl(master_fd, TIOCSWINSZ, &detached->size);
	if (tcgetattr(master_fd, &modes) == 0) {
		modes.c_iflag |= IUTF8;
		tcsetattr(master_fd, TCSANOW, &modes);
	}
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(last_error(), "cannot detach");
	detached->start_fd = ends[0];
	return ends[1];
}

/* No stream of the caller may stay open here, or its pipeline would last as long as the run. */
static void release_caller(struct detached *detached)
{
	int ends[2];

	if (!detached->quiet)
		notice("'%s' runs detached; 'cowl attach -s %s' brings it here, and Ctrl-\\ detaches again",
		       detached->name, detached->session->name);
	process_silence(STDIN_FILENO, STDERR_FILENO);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
		detached->messages_fd = ends[0];
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		close(ends[1]);
	}
	send(detached->caller_fd, "", 1, MSG_NOSIGNAL);
	close_fd(&detached->caller_fd);
}

static void follow_start(struct detached *detached)
{
	char failed;

	if (read(detached->start_fd, &failed, 1) == 0)
		release_caller(detached);
	close_fd(&detached->start_fd);
}

/* Returns whether @fd has taken any of @waiting. */
static bool pass_on(struct buf *waiting, int fd)
{
	ssize_t sent = waiting->length ? write(fd, waiting->data, waiting->length) : 0;

	if (sent <= 0)
		return false;
	memmove(waiting->data, waiting->data + sent, waiting->length - sent);
	buf_resize(waiting, waiting->length - sent);
	return true;
}

/* Returns false once there are no more keys. */
static bool take_keys(struct detached *detached)
{
	ssize_t length = read(detached->stream_fd, buf_reserve(&detached->typed, CHUNK), CHUNK);

	if (length > 0)
		buf_resize(&detached->typed, detached->typed.length + length);
	return length > 0;
}

static void drop_terminal(struct detached *detached)
{
	for (int chunk = 0; chunk < MAX_DRAINED_CHUNKS && take_keys(detached); chunk++)
		;
	close_fd(&detached->stream_fd);
	close_fd(&detached->wire_fd);
	buf_free(&detached->unsent);
}

void detached_dismiss(struct detached *detached, const char *why)
{
	if (detached->wire_fd < 0)
		return;
	wire_send_new(detached->wire_fd, json_pack("{ss ss}", "op", "detached", "why", why), NULL);
	drop_terminal(detached);
}

static void add_output(struct detached *detached, const char *bytes, size_t length)
{
	backlog_add(&detached->backlog, bytes, length);
	if (!detached->unsent.length)
		detached->last_sent = clock_ns(CLOCK_MONOTONIC);
	if (detached->stream_fd >= 0)
		buf_add(&detached->unsent, bytes, length);
}

static bool take_output(struct detached *detached)
{
	char bytes[CHUNK];
	ssize_t length = read(detached->master_fd, bytes, sizeof(bytes));

	if (length == 0 || (length < 0 && errno != EAGAIN))
		close_fd(&detached->master_fd);
	if (length > 0)
		add_output(detached, bytes, length);
	return length > 0;
}

static void take_messages(struct detached *detached)
{
	char bytes[CHUNK];
	ssize_t length = read(detached->messages_fd, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < length; i++)
		add_output(detached, bytes[i] == '\n' ? "\r\n" : &bytes[i], bytes[i] == '\n' ? 2 : 1);
}

/* A program that reads single keys places its text itself, as a full-screen one does. */
static bool draws_screen(const struct detached *detached)
{
	struct termios modes;

	return tcgetattr(detached->master_fd, &modes) == 0 && !(modes.c_lflag & ICANON);
}

/* Programs draw again only for a size that differs, so with @redraws an equal one comes after another. */
static void resize(struct detached *detached, const json_t *request, bool redraws)
{
	const struct winsize before = detached->size;
	struct winsize size = { json_get_integer(request, "rows"), json_get_integer(request, "columns"),
				json_get_integer(request, "width"), json_get_integer(request, "height") };

	if (size.ws_row && size.ws_col)
		detached->size = size;
	size = detached->size;
	detached->resize_at = 0;
	if (redraws && size.ws_row == before.ws_row && size.ws_col == before.ws_col) {
		size.ws_col -= draws_screen(detached) && size.ws_col > 1;
		size.ws_xpixel = before.ws_xpixel + 1;
		detached->resize_at = clock_ns(CLOCK_MONOTONIC) + REDRAW_MS * NS_PER_MS;
	}
	ioctl(detached->master_fd, TIOCSWINSZ, &size);
}

static void attach_terminal(struct detached *detached, int *wire_fd, const json_t *request)
{
	auto_with(wire_fds_close) struct wire_fds far = { 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
		wire_send_error(*wire_fd, fail_errno(last_error(), "cannot attach"));
		return;
	}
	detached_dismiss(detached, "another terminal has attached");
	far = (struct wire_fds){ { ends[1] }, 1 };
	detached->stream_fd = ends[0];
	detached->wire_fd = take_fd(wire_fd);
	wire_send_new(detached->wire_fd,
		      json_pack("{ss si sb}", "op", "attached", "terminal", detached->rights, PASTE_AS_PATHS,
				detached->images_as_paths),
		      &far);

	if (draws_screen(detached) && !modes_on_alternate_screen(&detached->backlog.screen))
		buf_puts(&detached->unsent, "\033[H\033[2J");
	backlog_replay(&detached->backlog, &detached->unsent);
	detached->last_sent = clock_ns(CLOCK_MONOTONIC);
	resize(detached, request, true);
}

/* Whoever only looks whether the run is there sends nothing. */
static void answer_caller(struct detached *detached)
{
	auto_close int fd = accept4(detached->listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	auto_json json_t *request = NULL;

	if (fd < 0 || poll(&(struct pollfd){ fd, POLLIN }, 1, FIRST_MESSAGE_MS) < 1 ||
	    wire_receive(fd, &request, NULL) < 0)
		return;
	if (streq(json_get_string(request, "op") ?: "", "attach"))
		attach_terminal(detached, &fd, request);
}

static void answer_terminal(struct detached *detached)
{
	auto_json json_t *request = NULL;

	if (wire_receive(detached->wire_fd, &request, NULL) < 0)
		drop_terminal(detached);
	else
		resize(detached, request, false);
}

static int64_t stuck_at(const struct detached *detached)
{
	return detached->unsent.length ? detached->last_sent + STUCK_MS * NS_PER_MS : 0;
}

int64_t detached_watch(const struct detached *detached, struct pollfd watches[DETACHED_WATCHES])
{
	const short of_master =
		(detached->unsent.length ? 0 : POLLIN) | (detached->typed.length ? POLLOUT : 0);
	const short of_stream =
		(detached->typed.length ? 0 : POLLIN) | (detached->unsent.length ? POLLOUT : 0);

	watches[WATCH_MASTER] = (struct pollfd){ of_master ? detached->master_fd : -1, of_master };
	watches[WATCH_STREAM] = (struct pollfd){ detached->stream_fd, of_stream };
	watches[WATCH_WIRE] = (struct pollfd){ detached->wire_fd, POLLIN };
	watches[WATCH_LISTENER] = (struct pollfd){ detached->listen_fd, POLLIN };
	watches[WATCH_MESSAGES] = (struct pollfd){ detached->messages_fd, POLLIN };
	watches[WATCH_START] = (struct pollfd){ detached->start_fd, POLLIN };
	watches[WATCH_AGENT] = (struct pollfd){ detached->notices.fd, POLLIN };
	return detached->resize_at ?: stuck_at(detached);
}

static void send_output(struct detached *detached)
{
	const int64_t now = clock_ns(CLOCK_MONOTONIC);

	if (pass_on(&detached->unsent, detached->stream_fd))
		detached->last_sent = now;
	if (stuck_at(detached) && now >= stuck_at(detached))
		detached_dismiss(detached, "this terminal took no output");
}

void detached_relay(struct detached *detached, const struct pollfd watches[DETACHED_WATCHES])
{
	if (watches[WATCH_START].revents)
		follow_start(detached);
	if (watches[WATCH_MASTER].revents & ~POLLOUT)
		take_output(detached);
	if (watches[WATCH_MESSAGES].revents)
		take_messages(detached);
	if (watches[WATCH_STREAM].revents & ~POLLOUT && !take_keys(detached))
		drop_terminal(detached);
	else if (watches[WATCH_WIRE].revents)
		answer_terminal(detached);
	if (watches[WATCH_LISTENER].revents)
		answer_caller(detached);
	if (watches[WATCH_AGENT].revents)
		desktop_notices_follow(&detached->notices, detached->wire_fd < 0);
	pass_on(&detached->typed, detached->master_fd);
	send_output(detached);
	if (detached->resize_at && clock_ns(CLOCK_MONOTONIC) >= detached->resize_at)
		resize(detached, NULL, false);
}

void detached_disconnect(struct detached *detached)
{
	for (int chunk = 0; chunk < MAX_DRAINED_CHUNKS && take_output(detached); chunk++)
		;
	close_fd(&detached->master_fd);
	/* A command may end before its start was seen. */
	if (poll(&(struct pollfd){ detached->start_fd, POLLIN }, 1, 0) > 0)
		follow_start(detached);
	if (detached->caller_fd >= 0)
		fputs(buf_text(&detached->backlog.kept), stderr);

	struct pollfd room = { detached->stream_fd, POLLOUT };
	while (detached->unsent.length) {
		if (poll(&room, 1, STUCK_MS) > 0 && room.revents != POLLOUT)
			drop_terminal(detached);
		send_output(detached);
	}
}

void detached_defer_summary(struct detached *detached, int64_t since)
{
	json_object_set_new(detached->ending, "since", json_integer(since));
}

/* A terminal that has gone, or that only just came, finds the ending where a later one would. */
static void pass_ending(struct detached *detached, int status)
{
	auto_free char *name = file_name(detached, DETACHED_ENDING);
	const struct buf *output = &detached->backlog.kept;
	auto_buf struct buf said = { 0 };

	fflush(stdout);
	read_all(detached->messages_fd, WIRE_MAX_BYTES / 6, &said);
	json_object_set_new(detached->ending, "said", json_text(buf_text(&said), said.length));
	json_object_set_new(detached->ending, "status", json_integer(status));
	if (wire_send(detached->wire_fd, detached->ending, NULL) == 0)
		return;
	json_object_set_new(detached->ending, "output", json_text(buf_text(output), output->length));

	write_json(detached->folder_fd, name, detached->ending, false);
	desktop_notices_end(&detached->notices, status);
}

int detached_finish(struct detached *detached, int status)
{
	if (status < 0) {
		error_report(status);
		status = EXIT_RUN_FAILED;
	}
	if (detached->caller_fd < 0)
		pass_ending(detached, status);
	if (detached->listen_fd >= 0) {
		auto_free char *name = file_name(detached, DETACHED_SOCKET);

		unlinkat(detached->folder_fd, name, 0);
	}
	/* The exit closes the descriptors, but other processes may hold this one too. */
	shutdown(detached->caller_fd, SHUT_RDWR);
	json_decref(detached->ending);
	backlog_free(&detached->backlog);
	buf_free(&detached->typed);
	buf_free(&detached->unsent);
	free(detached->name);
	free(detached);
	return status;
}
