#include "lib/base/spawn.h"

#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/base/io.h"

static pid_t spawn(const char *const *argv, int input_fd, int output_fd, int errors_fd, int passed_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&actions, output_fd < 0 ? STDIN_FILENO : output_fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors_fd < 0 ? STDIN_FILENO : errors_fd, STDERR_FILENO);
	if (input_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	if (passed_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, passed_fd, SPAWN_PASSED_FD);

	int error = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}

pid_t spawn_detached(const char *const *argv, int output_fd, int errors_fd, int passed_fd)
{
	return spawn(argv, -1, output_fd, errors_fd, passed_fd);
}

int spawn_filter(const char *const *argv, const void *input, size_t length, struct buf *out)
{
	auto_close int input_fd = memfd_create("input", MFD_CLOEXEC);
	auto_close int output_fd = memfd_create("output", MFD_CLOEXEC);
	int status;

	int r = input_fd < 0 || output_fd < 0 ? last_error() : pwrite_all(input_fd, input, length, 0);
	pid_t pid = r < 0 ? r : spawn(argv, input_fd, output_fd, STDERR_FILENO, -1);
	if (pid < 0)
		return pid;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || lseek(output_fd, 0, SEEK_SET) < 0)
		return last_error();
	return status ? -EIO : read_all(output_fd, SIZE_MAX / 2, out);
}
