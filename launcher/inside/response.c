#include "launcher/inside/response.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "launcher/inside/hook.h"
#include "launcher/inside/inside.h"
#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/process.h"

#define ANSWER_SECONDS 60
#define READ_STEP ((size_t)64 * 1024)

void response_free(struct response *response)
{
	buf_free(&response->out);
	buf_free(&response->err);
}

/* The session and the folder are never the asker's to choose, and no word can pass for an option. */
static int execute(const struct request *request, const struct session *session)
{
	auto_strings struct strings argv = { 0 };

	strings_push(&argv, install_program(request->spec->program));
	strings_add(&argv, request->spec->verb);
	strings_push(&argv, xformat("--folder=%s", session->project->root));
	strings_push(&argv, xformat("--session=%s", session->name));
	strings_foreach(option, &request->options)
		strings_add(&argv, *option);
	strings_add(&argv, "--");
	strings_foreach(word, &request->words)
		strings_add(&argv, *word);
	execv(argv.items[0], argv.items);
	return fail_errno(last_error(), "cannot start '%s'", argv.items[0]);
}

static int answer_hook(const struct request *request, const struct session *session)
{
	auto_request struct request news = { request->spec };
	int r = hook_answer(request->hook, session);

	if (r <= 0)
		return r;
	strings_add(&news.options, "--of-tools");
	return execute(&news, session);
}

static int run_child(const struct request *request, const struct session *session, bool for_jail, int out,
		     int err)
{
	if (process_silence(STDIN_FILENO, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0 ||
	    dup2(err, STDERR_FILENO) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    setenv("COWL_FOR_AGENT", "1", 1) < 0 ||
	    setenv("COWL_ASKED_FROM", request->folder ?: "/", 1) < 0 ||
	    (for_jail && setenv("COWL_FOR_JAIL", "1", 1) < 0))
		return fail_errno(last_error(), "cannot prepare to answer");

	alarm(ANSWER_SECONDS);
	if (request->hook)
		return answer_hook(request, session);
	if (request->spec->program)
		return execute(request, session);
	return question_ask(session, request->words.items[0], request->words.items[1]);
}

pid_t response_start(const struct request *request, const struct session *session, bool for_jail,
		     struct wire_fds *ret_pipes)
{
	auto_with(wire_fds_close) struct wire_fds readers = { 0 };
	auto_with(wire_fds_close) struct wire_fds writers = { 0 };

	while (readers.count < 2) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return fail_errno(last_error(), "cannot make a pipe");
		readers.items[readers.count++] = ends[0];
		writers.items[writers.count++] = ends[1];
	}

	fflush(stdout);
	pid_t pid = fork();
	if (pid < 0)
		return fail_errno(last_error(), "cannot start a process to answer");
	if (pid == 0) {
		int r = run_child(request, session, for_jail, writers.items[0], writers.items[1]);

		fflush(stdout);
		_exit(r < 0 ? error_report(r) : r);
	}
	*ret_pipes = readers;
	readers.count = 0;
	return pid;
}

/* Reads both pipes to their end, or until one has given @limit bytes, and closes them. */
static int response_gather(struct wire_fds *pipes, size_t limit, struct response *response)
{
	struct pollfd open[] = { { pipes->items[0], POLLIN }, { pipes->items[1], POLLIN } };
	struct buf *const sinks[] = { &response->out, &response->err };
	int r = 0;

	while (r >= 0 && !response->cut && (open[0].fd >= 0 || open[1].fd >= 0)) {
		r = or_errno(TEMP_FAILURE_RETRY(poll(open, countof(open), -1)));
		for (size_t i = 0; r >= 0 && i < countof(open); i++) {
			if (!open[i].revents)
				continue;

			ssize_t got = read(open[i].fd, buf_reserve(sinks[i], READ_STEP), READ_STEP);
			size_t length = sinks[i]->length + (got > 0 ? got : 0);

			if (got < 0 && errno != EINTR)
				r = last_error();
			if (got == 0)
				open[i].fd = -1;
			response->cut |= length > limit;
			buf_resize(sinks[i], length > limit ? limit : length);
		}
	}
	wire_fds_close(pipes);
	return r < 0 ? fail_errno(r, "cannot read the answer") : 0;
}

int response_wait(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno(last_error(), "cannot wait for the answer");
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	if (WTERMSIG(status) == SIGALRM)
		return fail(-ETIMEDOUT, "the answer took more than %d seconds", ANSWER_SECONDS);
	return fail(-EIO, "the answer broke off: %s", strsignal(WTERMSIG(status)));
}

int response_make(const struct request *request, const struct session *session, bool for_jail, size_t limit,
		  struct response *response)
{
	struct wire_fds pipes = { 0 };
	const pid_t pid = response_start(request, session, for_jail, &pipes);
	if (pid < 0)
		return pid;

	const int r = response_gather(&pipes, limit, response);
	const int status = response_wait(pid);
	if (r < 0 || response->cut)
		return r;
	response->status = status;
	return status < 0 ? status : 0;
}

int response_from_outside(const json_t *request, size_t limit, struct response *response)
{
	auto_with(wire_fds_close) struct wire_fds pipes = { 0 };
	auto_json json_t *first = NULL;
	auto_json json_t *last = NULL;
	auto_close int folder = or_errno(open(INSIDE_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC));
	auto_close int channel = folder < 0 ? folder : wire_connect(folder, INSIDE_SOCKET_NAME);
	int r = channel < 0 ? channel : wire_send(channel, request, NULL);

	if (r == 0)
		r = wire_receive(channel, &first, &pipes);
	if (r < 0)
		return fail_errno(r, "cannot ask the cowl outside the jail");
	if (pipes.count == 2)
		r = response_gather(&pipes, limit, response);
	if (r < 0 || response->cut)
		return r;

	r = wire_receive_reply(channel, &last);
	if (r == 0)
		response->status = (int)json_get_integer(last, "status");
	return r;
}
