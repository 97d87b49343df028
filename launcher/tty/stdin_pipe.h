/* Standard input for the jail. A file comes through a pipe: given its descriptor, a command could open
 * /dev/stdin for writing and change the host's file. */
#pragma once

#include <poll.h>

struct feed {
	/* What the command reads. */
	int read_fd;
	/* Negative if there is nothing, or no more, to copy. */
	int write_fd;
};

/* Refuses a folder as any standard stream, since that would be a way out of the jail. */
int feed_open(struct feed *ret);
/* Leaves the file's offset after the last byte that the command has read. */
void feed_close(struct feed *feed);

struct pollfd feed_watch(const struct feed *feed);
void feed_copy(struct feed *feed);
