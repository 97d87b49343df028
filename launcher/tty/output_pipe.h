/* Standard output and error for the jail. A file gets them through a pipe: given its descriptor, a command
 * could open /dev/stdout again to read the file, rewrite it or change its mode. The session's client calls
 * this. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#define OUTPUT_STREAMS 2

struct output_pipe {
	/* cowl's own stream. */
	int file_fd;
	/* What the command writes to: the pipe, the other stream's pipe, or @file_fd if that is no file. */
	int jail_fd;
	/* Negative if there is nothing, or no more, to copy. */
	int read_fd;
	/* The failure of a write to the file. */
	int error;
};

/* Two streams that lead to one file share a pipe, which keeps their order. */
int output_pipes_open(struct output_pipe pipes[OUTPUT_STREAMS]);
/* Call it once the jail has its own copies of the descriptors. */
void output_pipes_hand_over(struct output_pipe pipes[OUTPUT_STREAMS]);
/* Copies what is left. If a process in the jail can still write, a child of cowl copies that until it ends.
 * Returns the first failure to write, described. */
int output_pipes_close(struct output_pipe pipes[OUTPUT_STREAMS]);

struct pollfd output_pipe_watch(const struct output_pipe *pipe);
/* Returns what read() did, or 0 after a failure to write. */
ssize_t output_pipe_copy(struct output_pipe *pipe);
