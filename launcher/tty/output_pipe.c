#include "launcher/tty/output_pipe.h"

#include <signal.h>
#include <sys/ioctl.h>

#include "lib/base/error.h"
#include "lib/base/io.h"
#include "lib/base/process.h"

#define COPY_BYTES 65536

static int open_pipe(struct output_pipe *pipe)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(last_error(), "cannot take output from the jail");
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	pipe->read_fd = ends[0];
	pipe->jail_fd = ends[1];
	return 0;
}

int output_pipes_open(struct output_pipe pipes[OUTPUT_STREAMS])
{
	struct stat files[OUTPUT_STREAMS] = { 0 };
	int r = 0;

	for (int i = 0; i < OUTPUT_STREAMS; i++) {
		const int stream = STDOUT_FILENO + i;

		pipes[i] = (struct output_pipe){ stream, stream, -EBADF };
		if (r < 0 || fstat(stream, &files[i]) < 0 ||
		    !(S_ISREG(files[i].st_mode) || S_ISBLK(files[i].st_mode)))
			continue;
		if (i && files[i].st_dev == files[0].st_dev && files[i].st_ino == files[0].st_ino)
			pipes[i].jail_fd = pipes[0].jail_fd;
		else
			r = open_pipe(&pipes[i]);
	}
	return r;
}

void output_pipes_hand_over(struct output_pipe pipes[OUTPUT_STREAMS])
{
	for (int i = 0; i < OUTPUT_STREAMS; i++) {
		if (pipes[i].read_fd >= 0)
			close_fd(&pipes[i].jail_fd);
		pipes[i].jail_fd = -EBADF;
	}
}

struct pollfd output_pipe_watch(const struct output_pipe *pipe)
{
	return (struct pollfd){ pipe->read_fd, POLLIN };
}

/* After a failure the pipe is closed, so that the command's next write fails too. */
ssize_t output_pipe_copy(struct output_pipe *pipe)
{
	char bytes[COPY_BYTES];
	ssize_t length = read(pipe->read_fd, bytes, sizeof(bytes));

	if (length > 0)
		pipe->error = write_all(pipe->file_fd, bytes, length);
	if (length == 0 || pipe->error < 0)
		close_fd(&pipe->read_fd);
	return pipe->error < 0 ? 0 : length;
}

static _Noreturn void copy_to_the_end(const struct output_pipe *pipe)
{
	struct output_pipe own = { STDOUT_FILENO, -EBADF, STDIN_FILENO };
	sigset_t none;

	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(pipe->read_fd, STDIN_FILENO);
	dup2(pipe->file_fd, STDOUT_FILENO);
	close(STDERR_FILENO);
	process_close_others(-EBADF);
	process_title_set("cowl-output");
	fcntl(STDIN_FILENO, F_SETFL, 0);
	while (output_pipe_copy(&own) > 0)
		;
	_exit(own.error < 0);
}

static void close_pipe(struct output_pipe *pipe)
{
	int waiting = 0;

	/* No more than is there now, since a process that the command left may write without end. One more
	 * read then finds the end, if there is no such process. */
	if (pipe->read_fd >= 0)
		ioctl(pipe->read_fd, FIONREAD, &waiting);
	for (ssize_t copied = 1; pipe->read_fd >= 0 && waiting >= 0 && copied > 0; waiting -= (int)copied)
		copied = output_pipe_copy(pipe);
	if (pipe->read_fd >= 0 && fork() == 0)
		copy_to_the_end(pipe);
	close_fd(&pipe->read_fd);
}

int output_pipes_close(struct output_pipe pipes[OUTPUT_STREAMS])
{
	int r = 0;

	output_pipes_hand_over(pipes);
	for (int i = OUTPUT_STREAMS; i-- > 0;) {
		close_pipe(&pipes[i]);
		if (pipes[i].error < 0)
			r = fail_errno(pipes[i].error, "cannot write the command's %s",
				       i ? "error output" : "output");
	}
	return r;
}
