/* Listens, outside the jail, for the requests of the cowl inside it. A connection carries one request and
 * two replies: {} with the pipes of the answer, or none if it is refused, and then {"status": N} or the
 * failure. Each has a process of its own. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "launcher/inside/inside.h"
#include "launcher/inside/response.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/process.h"

/* Further connections wait in the socket's queue. */
#define MAX_AT_ONCE 8
#define BURST 1000
#define PER_SECOND 10
#define SECONDS_TO_ASK 5

int inside_open(struct inside *ret)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return fail_errno(last_error(), "cannot make the jail's channel");
	*ret = (struct inside){ .listen_fd = fd };
	return 0;
}

/* By way of the current folder, since there may be no /proc yet to shorten the path. */
int inside_listen(const struct inside *inside, int folder_fd)
{
	const struct sockaddr_un address = { AF_UNIX, INSIDE_SOCKET_NAME };
	auto_close int before = open(".", O_PATH | O_CLOEXEC);

	if (fchdir(folder_fd) < 0 ||
	    bind(inside->listen_fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(inside->listen_fd, SOMAXCONN) < 0 || (before >= 0 && fchdir(before) < 0))
		return fail_errno(last_error(), "cannot open the jail's channel");
	return 0;
}

static pid_t start_request(int connection, const struct session *session, bool allowed,
			   struct wire_fds *ret_pipes)
{
	auto_json json_t *message = NULL;
	auto_request struct request request = { 0 };
	struct pollfd asked = { connection, POLLIN };
	int r = poll(&asked, 1, SECONDS_TO_ASK * 1000) == 1 ? wire_receive(connection, &message, NULL)
							    : -ETIMEDOUT;

	if (r < 0)
		return fail_errno(r, "cannot read the request");
	if (!allowed)
		return fail(-EAGAIN, "too many requests: after the first %d, the jail has %d a second", BURST,
			    PER_SECOND);
	if (json_object_get(message, "hook"))
		request = (struct request){ request_find("news"), .hook = message };
	else
		r = request_check(message, &request);
	return r < 0 ? r : response_start(&request, session, true, ret_pipes);
}

static void answer_connection(int connection, const struct session *session, bool allowed)
{
	struct wire_fds pipes = { 0 };
	pid_t pid = start_request(connection, session, allowed, &pipes);

	wire_send_new(connection, json_object(), &pipes);
	wire_fds_close(&pipes);

	int status = pid < 0 ? pid : response_wait(pid);
	wire_reply(connection, status, json_pack("{si}", "status", status));
}

static _Noreturn void serve(int listener, const struct session *session)
{
	int64_t steady_until = 0;
	int running = 0;

	for (;;) {
		int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection < 0 && errno != EINTR && errno != ECONNABORTED)
			_exit(EXIT_FAILED);
		if (connection < 0)
			continue;

		bool allowed = within_rate(&steady_until, BURST, PER_SECOND);
		/* A flood is slowed as well, or refusing it would keep a processor of the host busy. */
		if (!allowed)
			poll(NULL, 0, 10);
		while (running && waitpid(-1, NULL, running < MAX_AT_ONCE ? WNOHANG : 0) > 0)
			running--;

		pid_t pid = fork();
		if (pid == 0) {
			close(listener);
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			answer_connection(connection, session, allowed);
			_exit(EXIT_DONE);
		}
		running += pid > 0;
		close(connection);
	}
}

/* Sheds the supervisor's terminal, signal handling and descriptors: its helpers end when their wires close.
 */
static int become_server(int listener, pid_t supervisor, const struct session *session)
{
	const int kept = STDERR_FILENO + 1;
	auto_session struct session *own = NULL;
	sigset_t none;

	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor)
		return last_error();
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	if (dup2(listener, kept) < 0 || fcntl(kept, F_SETFD, FD_CLOEXEC) < 0 || fcntl(kept, F_SETFL, 0) < 0 ||
	    close_range(kept + 1, ~0U, 0) < 0)
		return last_error();
	int r = process_silence(STDIN_FILENO, STDERR_FILENO)
			?: session_open(session->project, session->name, &own);
	if (r < 0)
		return r;
	serve(kept, own);
}

int inside_serve(struct inside *inside, const struct session *session)
{
	auto_close int listener = take_fd(&inside->listen_fd);
	pid_t supervisor = getpid();
	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(last_error(), "cannot answer the jail");
	if (pid == 0)
		_exit(become_server(listener, supervisor, session) < 0 ? EXIT_FAILED : EXIT_DONE);
	inside->server = pid;
	return 0;
}

void inside_close(struct inside *inside)
{
	close_fd(&inside->listen_fd);
	if (inside->server <= 0)
		return;

	/* It may not have its own group yet. An edit that is cut short is undone. */
	kill(inside->server, SIGKILL);
	kill(-inside->server, SIGKILL);
	process_wait(inside->server);
	inside->server = 0;
}
