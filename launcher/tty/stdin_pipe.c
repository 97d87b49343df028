#include "launcher/tty/stdin_pipe.h"

#include <sys/ioctl.h>

#include "lib/base/error.h"
#include "lib/base/io.h"

int stdin_pipe_open(struct stdin_pipe *ret)
{
	struct stat st = { 0 };
	int ends[2];

	*ret = (struct stdin_pipe){ STDIN_FILENO, -EBADF };
	for (int stream = STDERR_FILENO; stream >= STDIN_FILENO; stream--)
		if (fstat(stream, &st) < 0 || S_ISDIR(st.st_mode))
			return fail(-EISDIR,
				    "a standard stream is a folder, which the jail must not be given");
	if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode))
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(last_error(), "cannot pass standard input to the jail");
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	*ret = (struct stdin_pipe){ ends[0], ends[1] };
	return 0;
}

void stdin_pipe_close(struct stdin_pipe *input)
{
	int unread = 0;

	if (input->read_fd == STDIN_FILENO)
		return;
	if (ioctl(input->read_fd, FIONREAD, &unread) == 0)
		lseek(STDIN_FILENO, -unread, SEEK_CUR);
	close_fd(&input->read_fd);
	close_fd(&input->write_fd);
}

struct pollfd stdin_pipe_watch(const struct stdin_pipe *input)
{
	return (struct pollfd){ input->write_fd, POLLOUT };
}

void stdin_pipe_copy(struct stdin_pipe *input)
{
	char bytes[65536];
	ssize_t length = read(STDIN_FILENO, bytes, sizeof(bytes));

	if (length < 0 && errno != EBADF)
		notice("cannot read standard input: %s", strerror(errno));
	if (length <= 0) {
		close_fd(&input->write_fd);
		return;
	}

	ssize_t sent = write(input->write_fd, bytes, length);
	lseek(STDIN_FILENO, (sent < 0 ? 0 : sent) - length, SEEK_CUR);
}
