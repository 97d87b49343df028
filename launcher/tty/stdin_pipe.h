/* Standard input for the jail. A file comes through a pipe: given its descriptor, a command could open
 * /dev/stdin for writing and change the host's file. The session's client calls this. */
#pragma once

#include <poll.h>

struct stdin_pipe {
	/* What the command reads. */
	int read_fd;
	/* Negative if there is nothing, or no more, to copy. */
	int write_fd;
};

/* Refuses a folder as any standard stream, since that would be a way out of the jail. */
int stdin_pipe_open(struct stdin_pipe *ret);
/* Leaves the file's offset after the last byte that the command has read. */
void stdin_pipe_close(struct stdin_pipe *input);

struct pollfd stdin_pipe_watch(const struct stdin_pipe *input);
void stdin_pipe_copy(struct stdin_pipe *input);
