#include "lib/base/spawn.h"

#include <signal.h>
#include <spawn.h>

#include "lib/base/io.h"
#include "lib/base/path.h"

char *spawn_find(const char *name, const char *untrusted)
{
	auto_strings struct strings folders = { 0 };

	strings_split(&folders, getenv("PATH") ?: "/usr/bin:/bin", ":");
	strings_foreach(folder, &folders) {
		auto_free char *program = path_join(*folder, name);

		if (**folder == '/' && !(untrusted && path_below(*folder, untrusted)) &&
		    access(program, X_OK) == 0)
			return take(program);
	}
	return NULL;
}

/* Each goes by way of a number above all others, so that no move overwrites the source of a later one. */
static void place_fds(const struct spawn *spawn, posix_spawn_file_actions_t *actions)
{
	const int count = (int)spawn->fd_count;
	int spare = count;

	for (int i = 0; i < count; i++)
		if (spawn->fds[i] >= spare)
			spare = spawn->fds[i] + 1;
	for (int i = 0; i < count; i++)
		if (spawn->fds[i] < 0)
			posix_spawn_file_actions_addopen(actions, spare + i, "/dev/null", O_RDWR, 0);
		else if (spawn->fds[i] != i || i > STDERR_FILENO)
			posix_spawn_file_actions_adddup2(actions, spawn->fds[i], spare + i);
	for (int i = 0; i < count; i++)
		if (spawn->fds[i] != i || i > STDERR_FILENO) {
			posix_spawn_file_actions_adddup2(actions, spare + i, i);
			posix_spawn_file_actions_addclose(actions, spare + i);
		}
}

pid_t spawn_start(const struct spawn *spawn)
{
	const char *named = spawn->program ?: spawn->argv[0];
	auto_free char *program = strchr(named, '/') ? xstrdup(named) : spawn_find(named, NULL);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	if (!program)
		return -ENOENT;
	posix_spawn_file_actions_init(&actions);
	place_fds(spawn, &actions);
	if (spawn->folder)
		posix_spawn_file_actions_addchdir_np(&actions, spawn->folder);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      (spawn->detached ? POSIX_SPAWN_SETSID : 0));

	int error = posix_spawn(&pid, program, &actions, &attributes, (char *const *)spawn->argv,
				spawn->environment ?: environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}

int spawn_run(const struct spawn *spawn)
{
	pid_t pid = spawn_start(spawn);

	return pid < 0 ? pid : process_wait(pid);
}

int spawn_filter(const char *const *argv, const void *input, size_t length, struct buf *out)
{
	auto_close int input_fd = memory_file(input, length);
	auto_close int output_fd = input_fd < 0 ? input_fd : memory_file("", 0);
	if (output_fd < 0)
		return output_fd;

	int r = spawn_run(&(struct spawn){ argv, SPAWN_FDS(input_fd, output_fd), .detached = true });
	if (r != 0)
		return r < 0 ? r : -EIO;
	return lseek(output_fd, 0, SEEK_SET) < 0 ? last_error() : read_all(output_fd, SIZE_MAX / 2, out);
}
