#include "lib/base/process.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/install.h"
#include "lib/base/io.h"
#include "lib/base/spawn.h"

static char *title_start;
static char *arguments_end;
static char *environment_end;

int process_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_wait(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? last_error() : process_status(status);
}

int process_missing(int error, const char *path)
{
	int r = fail_errno(error, "cannot start '%s'", path);

	hint("it is a part of cowl; build or install cowl again");
	return r;
}

int process_execute(const char *const *argv)
{
	auto_free char *path = install_program(argv[0]);

	execv(path, (char *const *)argv);
	return process_missing(last_error(), path);
}

int process_run(const char *const *argv)
{
	auto_free char *path = install_program(argv[0]);
	pid_t pid = spawn_start(&(struct spawn){ argv, path });

	return pid < 0 ? process_missing(pid, path) : process_wait(pid);
}

void process_detach(const char *const *argv)
{
	auto_free char *path = install_program(argv[0]);

	(void)spawn_start(&(struct spawn){ argv, path, SPAWN_FDS(SPAWN_NULL, SPAWN_NULL, SPAWN_NULL),
					   .detached = true });
}

void process_close_others(int kept)
{
	if (kept > 3)
		close_range(3, kept - 1, 0);
	close_range(kept < 3 ? 3 : kept + 1, ~0U, 0);
}

int process_silence(int first, int last)
{
	auto_close int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = first; fd <= last; fd++)
		if (null_fd < 0 || dup2(null_fd, fd) < 0)
			return fail_errno(last_error(), "cannot open /dev/null");
	return 0;
}

static char *end_of_adjacent(char *start, char *const *words)
{
	for (; *words == start; words++)
		start += strlen(start) + 1;
	return start;
}

void process_title_init(char **argv)
{
	title_start = argv[0];
	arguments_end = end_of_adjacent(title_start, argv);
	environment_end = end_of_adjacent(arguments_end, environ);
}

void process_title_set(const char *title)
{
	explicit_bzero(title_start, arguments_end - title_start);
	snprintf(title_start, arguments_end - title_start, "%s", title);
	prctl(PR_SET_NAME, title);
}

void process_wipe_environment(void)
{
	clearenv();
	explicit_bzero(arguments_end, environment_end - arguments_end);
}
