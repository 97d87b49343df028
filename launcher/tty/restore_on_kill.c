#include "launcher/tty/restore_on_kill.h"

#include <signal.h>
#include <sys/mman.h>

#include "lib/base/io.h"
#include "lib/base/process.h"

static bool same_modes(const struct termios *a, const struct termios *b)
{
	return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag;
}

static _Noreturn void stand_by(const struct damage *damage, int in_fd, int out_fd, int alive_fd)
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
	if (damage->is_raw && tcgetattr(STDIN_FILENO, &modes) == 0 && same_modes(&modes, &damage->raw))
		tcsetattr(STDIN_FILENO, TCSANOW, &damage->saved);
	modes_undo(&damage->screen, &undo);
	_exit(write_all(STDOUT_FILENO, undo.data, undo.length) < 0);
}

void restore_on_kill_start(int in_fd, int out_fd, struct restore_on_kill *ret)
{
	void *shared =
		mmap(NULL, sizeof(struct damage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int alive[2];

	if (shared == MAP_FAILED)
		out_of_memory();
	*ret = (struct restore_on_kill){ shared, 0, -EBADF };
	/* The run is worth having even without a rescue. */
	if (pipe2(alive, O_CLOEXEC) < 0)
		return;
	ret->pid = fork();
	if (ret->pid == 0)
		stand_by(shared, in_fd, out_fd, alive[0]);
	close(alive[0]);
	ret->alive_fd = alive[1];
}

void restore_on_kill_cancel(struct restore_on_kill *rescue)
{
	if (!rescue->damage)
		return;
	if (rescue->pid > 0) {
		kill(rescue->pid, SIGKILL);
		process_wait(rescue->pid);
	}
	close_fd(&rescue->alive_fd);
	munmap(take(rescue->damage), sizeof(struct damage));
}
