#include "lib/ask/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

pid_t spawn_detached(const char *const *argv, int output_fd, int errors_fd, int passed_fd)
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
	if (passed_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, passed_fd, SPAWN_PASSED_FD);

	int error = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}
