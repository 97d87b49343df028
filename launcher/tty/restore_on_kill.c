#include "launcher/tty/restore_on_kill.h"

#include <signal.h>
#include <sys/mman.h>

#include "lib/base/io.h"
#include "lib/base/process.h"

static bool same_modes(const struct termios *a, const struct termios *b)
{
	return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag;
}

static _Noreturn void restore_when_parent_dies(const struct terminal_changes *changes, int in_fd, int out_fd,
					       int alive_fd)
{
	auto_buf struct buf undo = { 0 };
	struct termios modes;
	char nothing;

	/* Out of the job, so that its kill spares us and the terminal may be set from the background. */
	setsid();
	dup2(in_fd, STDIN_FILENO);
	dup2(out_fd, STDOUT_FILENO);
	close(STDERR_FILENO);
	process_close_others(alive_fd);
	process_title_set("cowl-rescue");
	if (TEMP_FAILURE_RETRY(read(alive_fd, &nothing, 1)) != 0)
		_exit(EXIT_FAILURE);

	/* The shell may have been quicker, and set modes of its own. */
	if (changes->is_raw && tcgetattr(STDIN_FILENO, &modes) == 0 && same_modes(&modes, &changes->raw))
		tcsetattr(STDIN_FILENO, TCSANOW, &changes->saved);
	modes_undo(&changes->screen, &undo);
	_exit(write_all(STDOUT_FILENO, undo.data, undo.length) < 0);
}

void restore_on_kill_start(int in_fd, int out_fd, struct restore_on_kill *ret)
{
	void *shared = mmap(NULL, sizeof(struct terminal_changes), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int alive[2];

	if (shared == MAP_FAILED)
		out_of_memory();
	*ret = (struct restore_on_kill){ shared, 0, -EBADF };
	/* The run is worth having even without it. */
	if (pipe2(alive, O_CLOEXEC) < 0)
		return;
	ret->pid = fork();
	if (ret->pid == 0)
		restore_when_parent_dies(shared, in_fd, out_fd, alive[0]);
	close(alive[0]);
	ret->alive_fd = alive[1];
}

void restore_on_kill_cancel(struct restore_on_kill *restorer)
{
	if (!restorer->changes)
		return;
	if (restorer->pid > 0) {
		kill(restorer->pid, SIGKILL);
		process_wait(restorer->pid);
	}
	close_fd(&restorer->alive_fd);
	munmap(take(restorer->changes), sizeof(struct terminal_changes));
}
