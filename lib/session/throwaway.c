#include "lib/session/throwaway.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/process.h"
#include "lib/session/daemon.h"

#define RETRY_MS 10

bool name_is_throwaway(const char *name)
{
	const char *mark = strrchr(name, '+');

	return mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] && name_is_valid(name);
}

/* Every remover holds a shared lock on the folder of the sessions, from before its session is made. */
static int lock_sessions(const struct project *project, int operation)
{
	auto_free char *path = path_join(project->state_dir, "sessions");

	return lock_folder(AT_FDCWD, path, operation);
}

void throwaways_sweep(const struct project *project)
{
	auto_close int folder = lock_sessions(project, LOCK_EX | LOCK_NB);
	auto_strings struct strings names = { 0 };

	if (folder >= 0)
		list_folder(folder, ".", &names);
	strings_foreach(name, &names)
		if (name_is_throwaway(*name))
			remove_tree(folder, *name);
}

static void ask_to_stop(const struct session *session)
{
	auto_close int fd = wire_connect(session->dir_fd, SUPERVISOR_SOCKET);

	wire_send_new(fd, json_pack("{ss}", "op", "stop"), NULL);
	poll(&(struct pollfd){ fd, POLLIN }, 1, RETRY_MS);
}

static _Noreturn void remove_afterwards(const struct project *project, const char *name, int alive_fd,
					int folder)
{
	auto_session struct session *session = NULL;
	char byte;

	/* Ctrl-C and a hang-up are for the maker, whose pipeline must not wait for this process either. */
	setsid();
	signal(SIGTERM, SIG_IGN);
	dup2(alive_fd, STDIN_FILENO);
	process_silence(STDOUT_FILENO, STDERR_FILENO);
	process_close_others(folder);
	while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
		continue;
	if (session_open(project, name, &session) == 0)
		while (session_lock(session) == -EBUSY)
			ask_to_stop(session);
	_exit(remove_tree(folder, name) < 0);
}

static int start_remover(const struct project *project, const char *name, int folder,
			 struct throwaway *throwaway)
{
	int alive[2];

	if (pipe2(alive, O_CLOEXEC) < 0)
		return last_error();

	auto_close int read_end = alive[0];
	auto_close int write_end = alive[1];
	const pid_t pid = fork();
	if (pid < 0)
		return last_error();
	if (pid == 0)
		remove_afterwards(project, name, read_end, folder);
	throwaway->remover = pid;
	throwaway->alive_fd = take_fd(&write_end);
	return 0;
}

int throwaway_begin(const struct session *parent, struct throwaway *throwaway)
{
	const struct project *project = parent->project;
	auto_free char *name = xformat("%s+%" PRId64, parent->name, clock_ns(CLOCK_REALTIME));

	throwaways_sweep(project);

	auto_close int folder = lock_sessions(project, LOCK_SH);
	int r = folder < 0 ? folder : start_remover(project, name, folder, throwaway);
	if (r == 0)
		r = or_errno(mkdirat(folder, name, 0700));
	if (r < 0)
		return fail_errno(r, "cannot make a throwaway copy of the session '%s'", parent->name);
	return session_open(project, name, &throwaway->session) ?: session_lock(throwaway->session);
}

void throwaway_end(struct throwaway *throwaway)
{
	session_close(&throwaway->session);
	if (throwaway->remover) {
		close_fd(&throwaway->alive_fd);
		process_wait(throwaway->remover);
	}
	throwaway->remover = 0;
}
